//! Experiments that show whose fault a failure is. `rules` draws the conclusion.

mod browser;
mod experiments;
pub(crate) mod foreign;
mod optimiser;
mod relation;
mod rules;
mod validate;

use std::time::Duration;

use limbwise_fuzz::{Answer, Blame, Job, Kind, Layer, SubjectError};
use limbwise_lower::{Error, Kernel, Language, Shader, translate};

use self::experiments::{Experiments, Observed, Target, first_line};
use self::relation::Relation;
use self::rules::Facts;
use self::validate::{NOT_INSTALLED, Validator, Validity};
use crate::dispatch::Code;
use crate::supervisor::Supervisor;
use crate::{Adapter, Backend, Runner, execute};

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
    if adapter.backend == Backend::Browser {
        return browser::explain(runner, adapter, Experiments::new(job, failure)?, kernel, kind);
    }
    if kernel.lowering().is_optimised() {
        let here = &mut Target { adapter, relation: Relation::Itself, supervisor };
        return optimiser::explain(runner, here, Experiments::new(job, failure)?, kernel);
    }
    let mut investigation = Investigation {
        job,
        kernel,
        kind,
        backend: adapter.backend,
        through_naga: matches!(kernel.shader(), Shader::Wgsl(_)),
        experiments: Experiments::new(job, failure)?,
        facts: Facts::default(),
        modules: Vec::new(),
    };
    if investigation.check_without_device(message) {
        investigation.try_here(&mut Target { adapter, relation: Relation::Itself, supervisor })?;
        investigation.try_elsewhere(runner, adapter)?;
    }
    Ok(Blame::new(rules::decide(kind, &investigation.facts), investigation.experiments.evidence))
}

/// Another driver may simply be faster, so its finishing in time is no evidence of a hang.
fn still_hangs(
    runner: &Runner,
    adapter: &Adapter,
    job: Job<'_>,
    kernel: &Kernel,
) -> Result<bool, SubjectError> {
    let with_long_deadline = runner.clone().with_deadline(Duration::from_secs(120));
    let answer = execute::as_lowered(
        &mut with_long_deadline.supervise(adapter.clone()),
        kernel,
        job.inputs,
    )?;
    Ok(matches!(answer, Answer::Failed(Kind::Hang, _)))
}

/// SPIR-V for the failing job, which drivers can be given unchanged.
struct Module {
    name: &'static str,
    code: Code,
    valid: bool,
    fails_here: bool,
}

struct Investigation<'a> {
    job: Job<'a>,
    kernel: &'a Kernel,
    kind: Kind,
    backend: Backend,
    through_naga: bool,
    experiments: Experiments<'a>,
    facts: Facts,
    modules: Vec<Module>,
}

impl Investigation<'_> {
    /// The experiments that need no device. Says whether those that do are worth running.
    fn check_without_device(&mut self, message: &str) -> bool {
        if !self.experiments.check_simulator(self.kernel) {
            self.facts.simulator_fails = true;
            return false;
        }
        if self.kind == Kind::Crash {
            self.read_crash(message);
        }
        if self.through_naga {
            self.ask_tint();
        }
        if self.through_naga && (self.facts.naga_panics || !self.check_naga()) {
            return false;
        }
        self.check_direct_spirv();
        !self.facts.own_spirv_invalid
    }

    fn read_crash(&mut self, message: &str) {
        let line = first_line(message);
        if line.starts_with("naga-") && line.contains(" panicked at ") {
            self.facts.naga_panics = true;
            self.experiments.note("The crash is a panic in naga");
        } else if line.contains(" panicked") {
            self.facts.outside_the_driver = true;
            self.experiments.note("The crash is a panic, and not the driver's act");
        }
    }

    /// Most machines lack Tint, which is then not worth a line of evidence.
    fn ask_tint(&mut self) {
        if self.kernel.element_size() == 4 {
            let validity = Validator::WGSL.check(self.kernel.wgsl().as_bytes());
            self.facts.tint_accepts = validity == Validity::Valid;
            self.facts.tint_refuses = matches!(validity, Validity::Invalid(_));
            if validity != Validity::Unknown(NOT_INSTALLED.into()) {
                self.note_validity(Validator::WGSL.program, WGSL, &validity);
            }
        }
    }

    /// Says whether naga gives a driver something that may be valid.
    fn check_naga(&mut self) -> bool {
        let language = self.backend.language();
        let output = match translate(&self.kernel.wgsl(), language) {
            Ok(output) => output,
            Err(error) => {
                self.note_naga_error(&error);
                return false;
            }
        };
        self.experiments.note(format!("On its own, naga translates the WGSL to {language}"));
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
            self.experiments.note(
                "These inputs divide by zero, or the most negative number by -1, which WGSL \
                 defines and naga's GLSL does not guard",
            );
        }
        !self.facts.naga_output_invalid
    }

    fn note_naga_error(&mut self, error: &Error) {
        self.facts.naga_panics = matches!(error, Error::NagaPanicked(_));
        self.facts.naga_cannot_write = matches!(error, Error::NagaCannotWrite(..));
        self.experiments.note(format!("On its own, {}", first_line(&error.to_string())));
        self.facts.naga_refuses = matches!(error, Error::NagaRefused(_));
        if self.facts.naga_refuses && !self.facts.tint_accepts {
            self.experiments
                .note("Nothing shows that the WGSL is valid, so the fault may be Limbwise's");
        }
    }

    /// Our writer takes no kernel that relies on WGSL's rules, so the program is lowered for it anew.
    fn check_direct_spirv(&mut self) {
        let mut variant = self.job.variant.clone();
        variant.set("emit", "spirv");
        variant.set("guards", "ours");
        variant.set("zero", "implicit");
        variant.retain(|key, value| (key, value) != ("style", "nested"));
        let kernel = Kernel::of_job(Job::new(self.job.program, self.job.inputs, &variant)).ok();
        let Some(kernel) = kernel.filter(|kernel| self.experiments.simulator_is_right(kernel))
        else {
            return self.experiments.note("The program could not be lowered for the SPIR-V writer");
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
        let validity = validator.check(shader);
        self.note_validity(validator.program, name, &validity);
        validity
    }

    fn note_validity(&mut self, tool: &str, name: &str, validity: &Validity) {
        self.experiments.note(match validity {
            Validity::Valid => format!("{tool} accepts {name}"),
            Validity::Invalid(complaint) => format!("{tool} refuses {name}: {complaint}"),
            Validity::Unknown(why) => format!("{tool} {why}, so {name} is not known to be valid"),
        });
    }

    fn run_wgsl(&mut self, target: &mut Target<'_>) -> Result<Observed, SubjectError> {
        self.experiments.run(target, self.kernel, WGSL, &Code::Wgsl(self.kernel.wgsl()))
    }

    /// Tries the other writer on the adapter that failed.
    fn try_here(&mut self, here: &mut Target<'_>) -> Result<(), SubjectError> {
        if self.through_naga {
            return self.pass_through_here(here);
        }
        self.facts.writers_agree = self.run_wgsl(here)? == Observed::Alike;
        Ok(())
    }

    /// Gives the device on which WGSL failed each SPIR-V module. Our copy of naga's is evidence
    /// only if it fails as wgpu's did.
    fn pass_through_here(&mut self, here: &mut Target<'_>) -> Result<(), SubjectError> {
        // Through another back end, only equal values show that a failure is the same one.
        let comparable = here.relation == Relation::Itself || self.kind == Kind::Mismatch;
        for module in self.modules.iter_mut().filter(|_| here.adapter.spirv) {
            let observed = self.experiments.run(here, self.kernel, module.name, &module.code)?;
            module.fails_here |= comparable && observed == Observed::Alike;
            if module.name == DIRECT {
                self.facts.writers_agree |= module.fails_here;
                self.facts.right_without_naga_back_end |= observed == Observed::Right;
            }
        }
        Ok(())
    }

    fn try_elsewhere(&mut self, runner: &Runner, failed: &Adapter) -> Result<(), SubjectError> {
        let mut others = runner.all_adapters()?;
        others.retain(|other| Relation::of(failed, other) != Relation::Itself);
        // What the same device does decides which modules the unrelated drivers are given.
        others.sort_by_key(|other| Relation::of(failed, other) != Relation::SameDevice);
        for adapter in &others {
            let supervisor = &mut runner.supervise(adapter.clone());
            let relation = Relation::of(failed, adapter);
            self.try_on(&mut Target { adapter, relation, supervisor })?;
        }
        if others.iter().all(|other| Relation::of(failed, other) != Relation::Unrelated) {
            self.experiments.note("No unrelated driver is installed to compare with");
        }
        Ok(())
    }

    fn try_on(&mut self, target: &mut Target<'_>) -> Result<(), SubjectError> {
        if let Some(reason) = self.kernel.lowering().unsupported(target.adapter.capabilities()) {
            self.experiments.note_skipped(target, reason);
            return Ok(());
        }
        if self.through_naga {
            self.try_wgsl_on(target)?;
        }
        match target.relation {
            Relation::SameDevice if self.through_naga => self.pass_through_here(target),
            Relation::Itself | Relation::SameDevice => Ok(()),
            Relation::Related | Relation::Unrelated => self.try_spirv_on(target),
        }
    }

    fn try_wgsl_on(&mut self, target: &mut Target<'_>) -> Result<(), SubjectError> {
        let observed = self.run_wgsl(target)?;
        let (right, alike) = (observed == Observed::Right, observed == Observed::Alike);
        let facts = &mut self.facts;
        facts.wgsl_right_elsewhere |= right;
        facts.right_without_naga_back_end |= right && target.relation == Relation::SameDevice;
        if target.relation == Relation::Unrelated {
            facts.unrelated_fails_alike |= alike;
            if target.adapter.backend == self.backend {
                facts.naga_output_right_on_unrelated |= right;
                // On DX12 and Metal, one compiler stands between naga and every driver.
                facts.naga_output_fails_on_unrelated |= alike && self.backend == Backend::Vulkan;
            }
        }
        Ok(())
    }

    fn try_spirv_on(&mut self, target: &mut Target<'_>) -> Result<(), SubjectError> {
        let passes_through = target.adapter.spirv;
        for module in self.modules.iter().filter(|module| module.fails_here && passes_through) {
            let observed = self.experiments.run(target, self.kernel, module.name, &module.code)?;
            if target.relation == Relation::Unrelated {
                self.facts.valid_spirv_right_on_unrelated |=
                    module.valid && observed == Observed::Right;
                self.facts.unrelated_fails_alike |= observed == Observed::Alike;
            }
        }
        Ok(())
    }
}
