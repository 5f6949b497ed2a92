//! Experiments that show whose fault a failure is. `rules` draws the conclusion.

mod bench;
pub(crate) mod foreign;
mod kinship;
mod rules;
mod validate;

use std::time::Duration;

use limbwise_fuzz::{Answer, Blame, Job, Kind, Layer, SubjectError};
use limbwise_lower::{Error, Kernel, Language, Shader, translate};

use self::bench::{Bench, Seen, Witness, first_line};
use self::kinship::Kinship;
use self::rules::Facts;
use self::validate::{Validator, Validity};
use crate::dispatch::Code;
use crate::subject::execute;
use crate::supervisor::Supervisor;
use crate::{Adapter, Backend, Runner};

const WGSL: &str = "the WGSL";
const DIRECT: &str = "the SPIR-V written without naga";
const TRANSLATED: &str = "naga's SPIR-V";

/// Says whose fault it is that `kernel` got `failure` from `adapter`, which `supervisor` runs.
pub(crate) fn explain(
    runner: &Runner,
    adapter: &Adapter,
    supervisor: &mut Supervisor,
    job: Job<'_>,
    kernel: &Kernel,
    failure: &Answer,
) -> Result<Blame, SubjectError> {
    let (kind, message) = match failure {
        Answer::Failed(kind, message) => (*kind, message.as_str()),
        _ => (Kind::Mismatch, ""),
    };
    if kind == Kind::Hang && !still_hangs(runner, adapter, job, kernel)? {
        let evidence = "Given two minutes, the shader does not hang: it is slow, which is no bug.";
        return Ok(Blame::new(Layer::Unknown, vec![evidence.to_owned()]));
    }
    let mut inquiry = Inquiry {
        job,
        kernel,
        kind,
        backend: adapter.backend,
        through_naga: matches!(kernel.shader(), Shader::Wgsl(_)),
        bench: Bench::new(job, failure)?,
        facts: Facts::default(),
        modules: Vec::new(),
    };
    if inquiry.examine(message) {
        inquiry.try_here(&mut Witness { adapter, kinship: Kinship::Itself, supervisor })?;
        inquiry.try_elsewhere(runner, adapter)?;
    }
    Ok(Blame::new(rules::decide(kind, &inquiry.facts), inquiry.bench.evidence))
}

/// Another driver may simply be faster, so its finishing in time is no evidence of a hang.
fn still_hangs(
    runner: &Runner,
    adapter: &Adapter,
    job: Job<'_>,
    kernel: &Kernel,
) -> Result<bool, SubjectError> {
    let patient = runner.clone().with_deadline(Duration::from_secs(120));
    let code = kernel.shader().into();
    let answer = execute(&mut patient.supervise(adapter.clone()), kernel, code, job.inputs)?;
    Ok(matches!(answer, Answer::Failed(Kind::Hang, _)))
}

/// SPIR-V for the failing job, which drivers can be given unchanged.
struct Module {
    name: &'static str,
    code: Code,
    valid: bool,
    fails_here: bool,
}

struct Inquiry<'a> {
    job: Job<'a>,
    kernel: &'a Kernel,
    kind: Kind,
    backend: Backend,
    through_naga: bool,
    bench: Bench<'a>,
    facts: Facts,
    modules: Vec<Module>,
}

impl Inquiry<'_> {
    /// The experiments that need no device. Says whether those that do are worth making.
    fn examine(&mut self, message: &str) -> bool {
        if !self.bench.simulator_is_right(self.kernel) {
            self.facts.simulator_fails = true;
            self.bench.note("The same limb IR fails in the simulator, where no driver runs");
            return false;
        }
        self.bench.note("The same limb IR gives the right values in the simulator");
        if self.kind == Kind::Crash {
            self.read_crash(message);
        }
        if self.through_naga && (self.facts.naga_panics || !self.examine_naga()) {
            return false;
        }
        self.examine_direct_spirv();
        !self.facts.own_spirv_invalid
    }

    fn read_crash(&mut self, message: &str) {
        let line = first_line(message);
        if line.starts_with("naga-") && line.contains(" panicked at ") {
            self.facts.naga_panics = true;
            self.bench.note("The crash is a panic in naga");
        } else if line.contains(" panicked") || message.contains("was killed from outside") {
            self.facts.outside_the_driver = true;
            self.bench
                .note("The crash is a panic or a kill from outside, and not the driver's act");
        }
    }

    /// Says whether naga gives a driver something that may be valid.
    fn examine_naga(&mut self) -> bool {
        let language = self.backend.language();
        let output = match translate(&self.kernel.wgsl(), language) {
            Ok(output) => output,
            Err(error) => {
                self.note_naga_error(&error);
                return false;
            }
        };
        self.bench.note(format!("On its own, naga translates the WGSL to {language}"));
        let validity = match language {
            Language::Spirv => self.add_module(TRANSLATED, &output),
            Language::Glsl => self.validate(&Validator::GLSL, "naga's GLSL", &output),
            _ => return true,
        };
        // A driver that takes invalid GLSL gives it a meaning, so that does not explain a wrong value.
        self.facts.naga_output_invalid = matches!(validity, Validity::Invalid(_))
            && (language == Language::Spirv || self.kind == Kind::Rejected);
        if language == Language::Glsl && self.kernel.needs_wgsl_division(self.job.inputs) {
            self.facts.unguarded_division = true;
            self.bench.note(
                "These inputs divide by zero, or the most negative number by -1, which WGSL \
                 defines and naga's GLSL does not guard",
            );
        }
        !self.facts.naga_output_invalid
    }

    fn note_naga_error(&mut self, error: &Error) {
        self.facts.naga_panics = matches!(error, Error::NagaPanicked(_));
        self.facts.naga_cannot_write = matches!(error, Error::NagaCannotWrite(..));
        self.bench.note(format!("On its own, {}", first_line(&error.to_string())));
        if matches!(error, Error::NagaRefused(_)) {
            self.bench.note("Nothing shows that the WGSL is valid, so the fault may be Limbwise's");
        }
    }

    /// Our writer takes no kernel that leans on WGSL's rules, so the program is lowered for it anew.
    fn examine_direct_spirv(&mut self) {
        let mut variant = self.job.variant.clone();
        variant.set("emit", "spirv");
        variant.set("guards", "ours");
        let kernel = Kernel::of_job(Job::new(self.job.program, self.job.inputs, &variant)).ok();
        let Some(kernel) = kernel.filter(|kernel| self.bench.simulator_is_right(kernel)) else {
            return self.bench.note("The program could not be lowered for the SPIR-V writer");
        };
        let validity = self.add_module(DIRECT, &kernel.shader().into_bytes());
        self.facts.own_spirv_invalid =
            !self.through_naga && matches!(validity, Validity::Invalid(_));
    }

    /// Keeps SPIR-V for the experiments, unless it is known to be invalid.
    fn add_module(&mut self, name: &'static str, bytes: &[u8]) -> Validity {
        let validity = self.validate(&Validator::SPIRV, name, bytes);
        if !matches!(validity, Validity::Invalid(_)) {
            let words = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
            let (valid, fails_here) = (validity == Validity::Valid, !self.through_naga);
            self.modules.push(Module { name, code: Code::Spirv(words), valid, fails_here });
        }
        validity
    }

    fn validate(&mut self, validator: &Validator, name: &str, shader: &[u8]) -> Validity {
        let (validity, tool) = (validator.check(shader), validator.program);
        self.bench.note(match &validity {
            Validity::Valid => format!("{tool} accepts {name}"),
            Validity::Invalid(complaint) => format!("{tool} refuses {name}: {complaint}"),
            Validity::Unknown(why) => format!("{tool} {why}, so {name} is not known to be valid"),
        });
        validity
    }

    fn run_wgsl(&mut self, witness: &mut Witness<'_>) -> Result<Seen, SubjectError> {
        self.bench.run(witness, self.kernel, WGSL, &Code::Wgsl(self.kernel.wgsl()))
    }

    /// Tries the other writer on the adapter that failed.
    fn try_here(&mut self, here: &mut Witness<'_>) -> Result<(), SubjectError> {
        if self.through_naga {
            return self.pass_through_here(here);
        }
        self.facts.writers_agree = self.run_wgsl(here)? == Seen::Alike;
        Ok(())
    }

    /// Gives the device on which WGSL failed each SPIR-V module. Our copy of naga's is evidence
    /// only if it fails as wgpu's did.
    fn pass_through_here(&mut self, here: &mut Witness<'_>) -> Result<(), SubjectError> {
        // Through another back end, only equal values show that a failure is the same one.
        let comparable = here.kinship == Kinship::Itself || self.kind == Kind::Mismatch;
        for module in self.modules.iter_mut().filter(|_| here.adapter.spirv) {
            let seen = self.bench.run(here, self.kernel, module.name, &module.code)?;
            module.fails_here |= comparable && seen == Seen::Alike;
            if module.name == DIRECT {
                self.facts.writers_agree |= module.fails_here;
                self.facts.right_without_naga_back_end |= seen == Seen::Right;
            }
        }
        Ok(())
    }

    fn try_elsewhere(&mut self, runner: &Runner, failed: &Adapter) -> Result<(), SubjectError> {
        let mut others = runner.witnesses()?;
        others.retain(|other| Kinship::of(failed, other) != Kinship::Itself);
        // What the same device does decides which modules the unrelated drivers are asked about.
        others.sort_by_key(|other| Kinship::of(failed, other) != Kinship::SameDevice);
        for adapter in &others {
            let supervisor = &mut runner.supervise(adapter.clone());
            let kinship = Kinship::of(failed, adapter);
            self.question(&mut Witness { adapter, kinship, supervisor })?;
        }
        if others.iter().all(|other| Kinship::of(failed, other) != Kinship::Unrelated) {
            self.bench.note("No unrelated driver is installed to compare with");
        }
        Ok(())
    }

    fn question(&mut self, witness: &mut Witness<'_>) -> Result<(), SubjectError> {
        if let Some(reason) = self.kernel.lowering().unsupported(witness.adapter.capabilities()) {
            self.bench.note_skipped(witness, reason);
            return Ok(());
        }
        if self.through_naga {
            self.question_on_wgsl(witness)?;
        }
        match witness.kinship {
            Kinship::SameDevice if self.through_naga => self.pass_through_here(witness),
            Kinship::Itself | Kinship::SameDevice => Ok(()),
            Kinship::Related | Kinship::Unrelated => self.question_on_spirv(witness),
        }
    }

    fn question_on_wgsl(&mut self, witness: &mut Witness<'_>) -> Result<(), SubjectError> {
        let seen = self.run_wgsl(witness)?;
        let (right, alike) = (seen == Seen::Right, seen == Seen::Alike);
        let facts = &mut self.facts;
        facts.wgsl_right_elsewhere |= right;
        facts.right_without_naga_back_end |= right && witness.kinship == Kinship::SameDevice;
        if witness.kinship == Kinship::Unrelated {
            facts.unrelated_fails_alike |= alike;
            if witness.adapter.backend == self.backend {
                facts.naga_output_right_on_unrelated |= right;
                // On DX12 and Metal, one compiler stands between naga and every driver.
                facts.naga_output_fails_on_unrelated |= alike && self.backend == Backend::Vulkan;
            }
        }
        Ok(())
    }

    fn question_on_spirv(&mut self, witness: &mut Witness<'_>) -> Result<(), SubjectError> {
        let passes_through = witness.adapter.spirv;
        for module in self.modules.iter().filter(|module| module.fails_here && passes_through) {
            let seen = self.bench.run(witness, self.kernel, module.name, &module.code)?;
            if witness.kinship == Kinship::Unrelated {
                self.facts.valid_spirv_right_on_unrelated |= module.valid && seen == Seen::Right;
                self.facts.unrelated_fails_alike |= seen == Seen::Alike;
            }
        }
        Ok(())
    }
}
