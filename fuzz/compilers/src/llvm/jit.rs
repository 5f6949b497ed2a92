//! The host's code generator: `lli` compiles the functions, and a `main` calls them on every row.
//!
//! Rows come on the standard input and results leave on the standard output, each value as
//! little-endian 64-bit words. So no argument is a constant that LLVM could fold, and no odd type is
//! ever in memory, where its padding is unspecified.

use std::fmt::Write;
use std::time::Duration;

use limbwise_fuzz::{Answer, Axes, Job, Kind, Results};
use limbwise_interp::{Family, Instruction, Op, Program, Value, Width};

use super::tool::{Tool, functions};

/// Reads a job's rows, calls its wrapper on each, and writes the results.
const DRIVER: &str = include_str!("driver.ll");

pub(super) struct Jit;

impl Tool for Jit {
    fn axes(&self) -> Axes {
        Axes::new(&[("codegen", &[("default", 1), ("optnone", 1)])])
    }

    fn is_read_back(&self) -> bool {
        false
    }

    fn can_run(&self, program: &Program, choice: (&str, &str)) -> bool {
        program.written().is_none() || choice != ("codegen", "optnone")
    }

    fn exclusion(&self, job: Job<'_>) -> Option<String> {
        let written = job.program.written()?;
        let triple =
            |line: &str| Some(line.strip_prefix("target triple")?.split('"').nth(1)?.to_owned());
        let is_foreign =
            |it: String| !it.replace("arm64", "aarch64").starts_with(std::env::consts::ARCH);
        Some(String::from(if job.variant.get("codegen") == Some("optnone") {
            "codegen=optnone would change the function's text"
        } else if written.assumes_layout {
            "its memory has no `target datalayout`, and the host's may give it another meaning"
        } else if written.text().lines().find_map(triple).is_some_and(is_foreign) {
            "its `target triple` is not this machine's"
        } else {
            return None;
        }))
    }

    fn cost(&self, program: &Program) -> Duration {
        program.instructions().iter().map(compile_time).sum()
    }

    fn arguments(&self, _job: Job<'_>, users: &[String]) -> Vec<String> {
        users.to_vec()
    }

    fn module(&self, jobs: &[Job<'_>]) -> String {
        let mut text = with_attributes(&functions(jobs), jobs);
        let mut main = String::new();
        for (position, Job { program, inputs, .. }) in jobs.iter().enumerate() {
            let (name, rows) = (format!("f{position}"), inputs.rows());
            text += &wrapper(program, &name);
            let (from, to) = (bytes(program.parameter_widths()), bytes(program.result_widths()));
            _ = writeln!(
                main,
                "  call void @run(ptr @{name}.row, i64 {rows}, i64 {from}, i64 {to})"
            );
        }
        format!("{text}\ndefine i32 @main() {{\n{main}  ret i32 0\n}}\n\n{DRIVER}")
    }

    fn input(&self, jobs: &[Job<'_>]) -> Vec<u8> {
        let mut input = Vec::new();
        for Job { inputs, .. } in jobs {
            for row in 0..inputs.rows() {
                for word in (0..inputs.widths().len()).flat_map(|column| inputs.words(row, column))
                {
                    input.extend_from_slice(&word.to_le_bytes());
                }
            }
        }
        input
    }

    fn answers(&self, jobs: &[Job<'_>], output: &[u8]) -> Result<Vec<Answer>, Answer> {
        let size = |job: &Job<'_>| job.inputs.rows() * bytes(job.program.result_widths());
        let (written, due) = (output.len(), jobs.iter().map(size).sum::<usize>());
        if written != due {
            let message = format!("the program wrote {written} bytes of results, not {due}");
            return Err(Answer::Failed(Kind::Crash, message));
        }
        let mut words = output.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
        Ok(jobs.iter().map(|job| Answer::Results(results(*job, &mut words))).collect())
    }
}

/// Fitted to LLVM 22 on x86-64. A `clmul` is unrolled bit by bit, at the next power of two.
fn compile_time(instruction: &Instruction) -> Duration {
    let words = instruction.width().words() as u64;
    Duration::from_micros(match instruction.op().family() {
        _ if instruction.op() == Op::Clmul => 2_700 * words.next_power_of_two().pow(3),
        Family::Multiply => 250 * words * words,
        Family::Divide => 2_000 * words,
        _ => 500 * words,
    })
}

/// `lli` takes no notice of `-O0`, but `optnone` has the same effect on one function.
fn with_attributes(functions: &str, jobs: &[Job<'_>]) -> String {
    let mut jobs = jobs.iter();
    let mut is_plain =
        || jobs.next().is_some_and(|job| job.variant.get("codegen") == Some("optnone"));
    let line = |line: &str| match line.strip_suffix(" {") {
        Some(head) if head.starts_with("define ") && is_plain() => {
            format!("{head} noinline optnone {{\n")
        }
        // Such a function only keeps its arguments alive.
        _ if line.starts_with("declare ")
            && line.contains(" void @")
            && !line.contains("@llvm.") =>
        {
            format!("define{} {{ ret void }}\n", &line["declare".len()..])
        }
        _ => format!("{line}\n"),
    };
    functions.lines().map(line).collect()
}

fn bytes(widths: impl Iterator<Item = Width>) -> usize {
    widths.map(|width| 8 * width.words()).sum()
}

/// `@NAME.row(ptr %in, ptr %out)`, which calls the function on one row.
fn wrapper(program: &Program, name: &str) -> String {
    let mut body = String::new();
    let (mut arguments, mut offset) = (Vec::new(), 0);
    for (n, width) in program.parameter_widths().enumerate() {
        let padded = 64 * width.words();
        let cast = if padded == width.bits() as usize { "bitcast" } else { "trunc" };
        _ = writeln!(body, "  %from{n} = getelementptr i64, ptr %in, i64 {offset}");
        _ = writeln!(body, "  %loaded{n} = load i{padded}, ptr %from{n}, align 8");
        _ = writeln!(body, "  %a{n} = {cast} i{padded} %loaded{n} to {width}");
        arguments.push(format!("{width} %a{n}"));
        offset += width.words();
    }
    let returns = return_type(program);
    match program.written() {
        Some(written) => body += &written.call,
        None => {
            _ = writeln!(
                body,
                "  %r = call {returns} @{}({})",
                program.name(),
                arguments.join(", ")
            )
        }
    }
    offset = 0;
    for (n, width) in program.result_widths().enumerate() {
        let padded = 64 * width.words();
        let cast = if padded == width.bits() as usize { "bitcast" } else { "zext" };
        let mut result = "%r".to_owned();
        if program.written().is_some() {
            result = format!("%r{n}");
        } else if returns.starts_with('{') {
            result = format!("%r{n}");
            _ = writeln!(body, "  {result} = extractvalue {returns} %r, {n}");
        }
        _ = writeln!(body, "  %stored{n} = {cast} {width} {result} to i{padded}");
        _ = writeln!(body, "  %to{n} = getelementptr i64, ptr %out, i64 {offset}");
        _ = writeln!(body, "  store i{padded} %stored{n}, ptr %to{n}, align 8");
        offset += width.words();
    }
    format!("\ndefine void @{name}.row(ptr %in, ptr %out) {{\n{body}  ret void\n}}\n")
}

/// One result may be bare or a struct of one field, and only the text tells which.
fn return_type(program: &Program) -> String {
    let widths: Vec<_> = program.result_widths().map(|width| width.to_string()).collect();
    let is_struct = || program.to_string().split('@').next().is_some_and(|head| head.contains('{'));
    match &widths[..] {
        [only] if !is_struct() => only.clone(),
        _ => format!("{{ {} }}", widths.join(", ")),
    }
}

fn results(job: Job<'_>, words: &mut impl Iterator<Item = u64>) -> Results {
    let mut read = Vec::new();
    Results::from_fn(job.program.result_widths(), job.inputs.rows(), |_, _, width| {
        read.clear();
        read.extend(words.take(width.words()));
        let value = Value::from_words(width, &read);
        let flaw = || "bits are set above its width after zext".to_owned();
        (value, (value.words() != read).then(flaw))
    })
}
