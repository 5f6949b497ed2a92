//! An adapter against the interpreter.

use std::ffi::OsString;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::{env, process};

use anyhow::{Context, Result, bail};
use arbitrary::{Arbitrary, Unstructured};
use limbwise_fuzz::{Known, Subject, Triage};
use limbwise_gpu::{Adapter, Backend, Gpu, NO_SHADER_CACHES, Runner, Selector};
use limbwise_lower::Pins;

use crate::bytes::{self, GENERATOR};
use crate::restart;
use crate::trial::Trial;

/// One input in this many is a single program of any size, which may take long to compile.
const SINGLE_PROGRAM_ODDS: u8 = 8;

static BENCH: OnceLock<Mutex<Bench>> = OnceLock::new();

/// The input of `gpu`: a pack of tiny programs or one larger one, with arguments and a lowering
/// that the adapter can run. [`OnAdapter::start`] must come before the first.
pub struct OnAdapter(Trial);

impl OnAdapter {
    /// Opens the adapter that the environment names, or says why not and exits with status 2.
    pub fn start() {
        // libFuzzer's hook aborts, so a panic in naga could never be recognised as a known one.
        drop(panic::take_hook());
        let bench = turn_caches_off().and_then(|()| Bench::open(|name| env::var_os(name)));
        let bench = bench.unwrap_or_else(|error| {
            eprintln!("error: {error:#}");
            process::exit(2)
        });
        let identity = bench.subject.identity();
        eprintln!("Fuzzing {:?} ({:?}) on {}", identity.adapter, identity.driver, identity.backend);
        BENCH.get_or_init(|| Mutex::new(bench));
    }

    /// Aborts on a failure that is not known. Tells whether any result was compared and was right.
    pub fn check(&self) -> bool {
        let Bench { subject, triage } = &mut *bench();
        let check = AssertUnwindSafe(|| self.0.check(triage, subject));
        panic::catch_unwind(check).unwrap_or_else(|_| process::abort())
    }
}

impl<'a> Arbitrary<'a> for OnAdapter {
    fn arbitrary(input: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        trial(input, &bench().subject).map(Self)
    }
}

printed_as!(OnAdapter, |it| it.0.job().to_case());

/// libFuzzer cannot see into the driver, and would steer towards large programs, whose lowering
/// has the most code. So packs come from noise alone, and their share is not its choice.
fn trial(input: &mut Unstructured<'_>, subject: &dyn Subject) -> arbitrary::Result<Trial> {
    let (bytes, mut rng) = bytes::take(input)?;
    if rng.u8(..SINGLE_PROGRAM_ODDS) == 0 {
        return Ok(Trial::of_case(bytes::case(bytes, &mut rng)?, subject));
    }
    let (program, inputs) = GENERATOR.pack(rng.u64(..)).ok_or(arbitrary::Error::IncorrectFormat)?;
    Ok(Trial::new(program, inputs, subject, &bytes::noise(&mut rng)))
}

struct Bench {
    subject: Gpu,
    triage: Triage,
}

fn bench() -> MutexGuard<'static, Bench> {
    BENCH.get().expect("`OnAdapter::start` comes first").lock().expect("a panic ends the process")
}

impl Bench {
    fn open(variable: impl Fn(&str) -> Option<OsString>) -> Result<Self> {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let text = |name| variable(name).map(|value| value.to_string_lossy().into_owned());
        let folders: Vec<_> =
            variable("LIMBWISE_KNOWN").iter().flat_map(env::split_paths).collect();
        let known = Known::load(&folders).context("cannot read LIMBWISE_KNOWN")?;
        let pins = text("LIMBWISE_LOWERING").unwrap_or_default().parse::<Pins>();
        let pins = pins.context("cannot read LIMBWISE_LOWERING")?;
        let selector = text("LIMBWISE_ON").map(|text| text.parse()).transpose();
        let adapter = adapter(selector.context("cannot read LIMBWISE_ON")?.as_ref())?;
        if let Some(reason) = pins.or_default().unsupported(adapter.capabilities()) {
            bail!("the adapter would skip every program: {reason}");
        }
        let subject = Gpu::new(Runner::in_process(), adapter, pins);
        Ok(Self { subject, triage: Triage::new(known) })
    }
}

/// The first adapter that matches. It has run a known-good shader.
fn adapter(selector: Option<&Selector>) -> Result<Adapter> {
    let runner = Runner::in_process();
    let backends = selector.map_or(Backend::ALL.to_vec(), |selector| vec![selector.backend()]);
    for backend in backends {
        let wanted = |adapter: &Adapter| selector.is_none_or(|selector| selector.matches(adapter));
        if let Some(adapter) = runner.adapters(backend)?.into_iter().find(wanted) {
            let name = &adapter.identity().adapter;
            runner.check(&adapter).with_context(|| format!("{name:?} is unusable"))?;
            return Ok(adapter);
        }
    }
    let matching = selector.map(|selector| format!(" matches `{selector}`")).unwrap_or_default();
    bail!("no adapter{matching} here; `limbwise devices` lists the adapters")
}

/// Starts this program again with the variables that it lacks: no safe call sets one's own.
fn turn_caches_off() -> Result<()> {
    let mut unset = NO_SHADER_CACHES.to_vec();
    unset.retain(|(name, _)| env::var_os(name).is_none());
    if unset.is_empty() {
        return Ok(());
    }
    restart::with(&[], &unset).context("cannot start again with shader caches off")
}

#[cfg(test)]
mod tests {
    use limbwise_fuzz::{Answer, Checked, Identity, Interpreter, Job, SubjectError};
    use limbwise_interp::{Batch, Case, Value};
    use limbwise_lower::Simulator;

    use super::*;

    /// Gives zero for every result.
    struct Zeros;

    impl Subject for Zeros {
        fn identity(&self) -> Identity {
            Identity::new("test", "zeros", "1")
        }

        fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError> {
            let zeros: Vec<_> = job.program.result_widths().map(Value::zero).collect();
            let rows = Batch::of_row(&zeros).select(vec![0; job.inputs.rows()]);
            Ok(Answer::Results(rows.into()))
        }
    }

    fn trials(subject: &dyn Subject) -> impl Iterator<Item = Trial> {
        (0..32).map(|byte| trial(&mut Unstructured::new(&[byte]), subject).unwrap())
    }

    fn refusal(name: &str, value: impl Into<OsString> + Clone) -> String {
        let bench = Bench::open(|asked| (asked == name).then(|| value.clone().into()));
        format!("{:#}", bench.err().expect("it is refused"))
    }

    #[test]
    fn most_inputs_are_packs_and_all_print_as_cases_with_a_lowering() {
        let (triage, mut packs) = (Triage::new(Known::default()), 0);
        for trial in trials(&Simulator::default()) {
            packs += usize::from(
                trial.program.name() == "pack" && trial.check(&triage, &mut Interpreter),
            );
            let case = Case::parse(&format!("{trial:#?}")).unwrap();
            assert_eq!(case.lowering().unwrap().parse(), Ok(trial.variant));
        }
        assert!((20..32).contains(&packs), "{packs}");
    }

    #[test]
    #[ignore = "needs Mesa's EGL driver"]
    fn llvmpipe_agrees_on_short_inputs() {
        let variables =
            [("LIMBWISE_ON", "gl:llvmpipe"), ("LIMBWISE_LOWERING", "limb=u32,guards=ours")];
        let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.into());
        let Bench { mut subject, triage } = Bench::open(variable).unwrap();
        let trials = Vec::from_iter(trials(&subject).take(8));
        assert!(trials.iter().all(|trial| trial.check(&triage, &mut subject)));
    }

    #[test]
    #[should_panic = "mismatch, reduced to"]
    fn a_wrong_value_ends_the_run() {
        trials(&Zeros).next().unwrap().check(&Triage::new(Known::default()), &mut Zeros);
    }

    #[test]
    fn a_known_wrong_value_does_not() {
        let (trial, out) = (trials(&Zeros).next().unwrap(), tempfile::tempdir().unwrap());
        let first = Triage::new(Known::default()).out(out.path()).check(&mut Zeros, trial.job());
        assert!(matches!(first, Ok(Checked::Found(_))));
        let known = Known::load(&[out.path().to_owned()]).unwrap();
        assert!(!trial.check(&Triage::new(known), &mut Zeros));
    }

    #[test]
    fn bad_settings_name_their_cause() {
        let missing = tempfile::tempdir().unwrap().path().join("no-such-folder");
        let unreadable = refusal("LIMBWISE_KNOWN", missing);
        assert!(unreadable.contains("LIMBWISE_KNOWN") && unreadable.contains("no-such-folder"));
        assert!(refusal("LIMBWISE_LOWERING", "limb=u7").contains("unknown value `u7`"));
        assert!(refusal("LIMBWISE_ON", "cuda").contains("`cuda` is not vulkan"));
        assert!(refusal("LIMBWISE_ON", "dx12:no such card").contains("no adapter matches"));
    }
}
