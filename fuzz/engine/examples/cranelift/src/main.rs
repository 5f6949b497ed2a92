//! Checks Cranelift's JIT against the interpreter: `cargo run -- [PROGRAMS]`.

mod translate;

use std::error::Error;
use std::process::ExitCode;

use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use limbwise_fuzz::{Answer, Campaign, Generator, Identity, Job, Kind, Source};
use limbwise_fuzz::{Ops, Subject, SubjectError};
use limbwise_interp::{Batch, Op, Value};

use translate::{OPS, translate};

struct Cranelift;

impl Subject for Cranelift {
    fn identity(&self) -> Identity {
        Identity::new("cranelift", "Cranelift JIT", cranelift_codegen::VERSION)
    }

    fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError> {
        let builder = JITBuilder::with_flags(&[("opt_level", "speed")], default_libcall_names());
        let mut module =
            JITModule::new(builder.map_err(|error| SubjectError::Unusable(error.to_string()))?);
        let answer = compile_and_run(&mut module, job)
            .unwrap_or_else(|error| Answer::Failed(Kind::Rejected, error.to_string()));
        // SAFETY: No pointer to the code is left.
        unsafe { module.free_memory() };
        Ok(answer)
    }
}

fn compile_and_run(module: &mut JITModule, job: Job<'_>) -> Result<Answer, Box<dyn Error>> {
    let mut context = module.make_context();
    if let Err(reason) = translate(job.program, &mut context.func, module.target_config()) {
        return Ok(Answer::Skipped(reason));
    }
    let id = module.declare_anonymous_function(&context.func.signature)?;
    module.define_function(id, &mut context)?;
    module.finalize_definitions()?;
    // SAFETY: This is the signature that `translate` gives.
    let function: unsafe extern "C" fn(*const u128, *mut u128) =
        unsafe { std::mem::transmute(module.get_finalized_function(id)) };

    let mut results = Batch::new(job.program.result_widths());
    for row in 0..job.inputs.rows() {
        let arguments: Vec<_> = job.inputs.row(row).iter().map(to_u128).collect();
        let mut slots = vec![0; results.widths().len()];
        // SAFETY: There is a slot for each parameter and result. No row has ub, so no division traps.
        unsafe { function(arguments.as_ptr(), slots.as_mut_ptr()) };
        let value = |(width, n)| Value::from_words(width, &[n as u64, (n >> 64) as u64]);
        let values: Vec<_> = results.widths().zip::<Vec<u128>>(slots).map(value).collect();
        results.push(&values).expect("the values have the batch's types");
    }
    Ok(Answer::Results(results.into()))
}

fn to_u128(value: &Value) -> u128 {
    value.words().iter().rev().fold(0, |high, &word| high << 64 | u128::from(word))
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let programs = std::env::args().nth(1).map_or(Ok(1000), |count| count.parse())?;
    let generator = Generator::new(&"8,16,32,64,128".parse()?, &OPS.parse::<Ops>()?)?;
    let lacking = Op::ALL.iter().filter(|op| !generator.ops().contains(op)).map(|op| op.name());
    println!("Not checked, as Cranelift lacks them: {}", lacking.collect::<Vec<_>>().join(" "));

    let summary = Campaign::new(Source::Generated(generator))
        .subject(Cranelift.identity(), || Ok(Box::new(Cranelift)))
        .programs(programs)
        .run(|_| {})?;

    let (subject, totals) = (&summary.subjects[0], summary.totals);
    subject.skips.iter().for_each(|(reason, count)| println!("{count} skipped: {reason}"));
    summary.findings.iter().for_each(|finding| println!("\n{}\n{}", finding.symptom, finding.case));
    println!(
        "{} programs, {} results, {} failures",
        totals.programs, totals.results, totals.failures
    );
    match &subject.unusable {
        Some(reason) => Err(reason.as_str().into()),
        None if totals.results == 0 => Err("nothing was checked".into()),
        None => Ok(ExitCode::from(u8::from(totals.failures > 0))),
    }
}
