//! A user's own WGSL functions, on an adapter, as a subject.

mod file;
mod harness;
mod names;
mod plain;
mod shape;

use std::sync::Arc;

use limbwise_fuzz::{
    Answer, Attachment, Blame, Description, Finding, Identity, Job, Kind, Results, Subject,
    SubjectError, Variant,
};
use limbwise_interp::{Batch, Outcomes, Program};
use limbwise_lower::Shader;

use crate::blame::foreign as blame;
use crate::foreign::{identity_on, reproducer};
use crate::loop_limit::LoopLimit;
use crate::supervisor::Supervisor;
use crate::{Adapter, Runner, execute};
use file::Entry;
pub use file::{PolyfillError, PolyfillFile};
use harness::Loops;

/// Runs the functions of a [`PolyfillFile`] on one adapter. A job's program names the function, and
/// is skipped unless it means what that function must.
pub struct PolyfillSubject {
    runner: Runner,
    adapter: Adapter,
    supervisor: Supervisor,
    file: Arc<PolyfillFile>,
}

/// A job as a call of one of the file's functions.
struct Call<'a> {
    entry: &'a Entry,
    /// The job's rows, with a defined one in place of each that has no result. The function was not
    /// written for those, and may never return.
    inputs: Batch,
    expected: Outcomes,
}

impl PolyfillSubject {
    /// The back end in its [`Identity`].
    pub const BACKEND: &str = "polyfill";

    /// Give `runner` [workers](Runner::workers) to survive a function that never returns.
    pub fn new(runner: Runner, adapter: Adapter, file: Arc<PolyfillFile>) -> Self {
        Self { supervisor: runner.supervise(adapter.clone()), runner, adapter, file }
    }

    fn execute(&mut self, call: &Call<'_>, loops: Loops) -> Result<Answer, SubjectError> {
        let (shader, program) = (call.shader(&self.file, loops), call.entry.function.definition());
        execute::foreign(&self.adapter, &mut self.supervisor, &shader, program, &call.inputs)
    }

    /// Why wrong results say nothing about the function, if the adapter left one of its loops.
    fn excuse(&mut self, call: &Call<'_>, first: &Results) -> Result<Option<String>, SubjectError> {
        let LoopLimit::After(limit) =
            self.runner.loop_limit(&self.adapter, &mut self.supervisor)?
        else {
            return Ok(None);
        };
        let is_cut_short = match self.execute(call, Loops::Watched)? {
            Answer::Results(watched) => {
                let differs = |row| watched.values().words(row, 0) != first.values().words(row, 0);
                call.wrong_rows(first).any(differs)
            }
            _ => true,
        };
        let name = call.entry.function.name();
        Ok(is_cut_short.then(|| {
            format!("{name} never ends, or makes more than the {limit} loop passes that this adapter allows")
        }))
    }
}

impl<'a> Call<'a> {
    /// The error is the reason to skip the job.
    fn new(file: &'a PolyfillFile, job: Job<'_>) -> Result<Self, String> {
        let entry = file.entries.iter().find(|it| it.function.name() == job.program.name());
        let entry = entry.ok_or("the file has no function of the program's name")?;
        let other = || format!("the program is not what {} must give", job.program.name());
        let asked = job.program.eval_batch(job.inputs).map_err(|error| error.to_string())?;
        let defined = |row: &usize| (0..asked.columns()).any(|at| asked.words(*row, at).is_some());
        let spare = (0..asked.rows()).find(defined).ok_or("no input has a defined result")?;
        let rows = (0..asked.rows()).map(|row| if defined(&row) { row } else { spare });
        let inputs = job.inputs.select(rows);

        let definition = entry.function.definition();
        let expected = definition.eval_batch(&inputs).map_err(|_| other())?;
        let agrees =
            |row, at| asked.words(row, at).is_none_or(|it| Some(it) == expected.words(row, at));
        let is_same = job.program.result_widths().eq(definition.result_widths())
            && (0..asked.rows()).all(|row| (0..asked.columns()).all(|at| agrees(row, at)));
        is_same.then_some(Self { entry, inputs, expected }).ok_or_else(other)
    }

    fn shader(&self, file: &PolyfillFile, loops: Loops) -> Shader {
        Shader::Wgsl(harness::shader(&file.source, self.entry, loops))
    }

    /// The shader and the job as they ran.
    fn as_run<'b>(&'b self, file: &PolyfillFile, job: Job<'b>) -> (Shader, Job<'b>) {
        (self.shader(file, Loops::Trusted), Job::new(job.program, &self.inputs, job.variant))
    }

    fn wrong_rows(&self, results: &Results) -> impl Iterator<Item = usize> {
        let is_wrong = move |row, column| {
            self.expected.words(row, column).is_none_or(|it| results.words(row, column) != Ok(it))
        };
        let columns = self.expected.columns();
        (0..self.inputs.rows()).filter(move |row| (0..columns).any(|at| is_wrong(*row, at)))
    }

    /// What the reader of a finding should know before any adapter's word.
    fn preamble(&self, file: &PolyfillFile, answer: &Answer) -> Vec<String> {
        let Entry { function, line, plain, .. } = self.entry;
        let mut notes = vec![format!("{}:{line}: {}", file.path, shape::declaration(function))];
        let is_open = |plain: &Program| {
            let outcomes = plain.eval_batch(&self.inputs);
            outcomes.is_ok_and(|outcomes| outcomes.words(0, 0).is_none())
        };
        if plain.as_ref().is_some_and(is_open) {
            notes.push("Only Limbwise's edge rules give this input a value.".into());
        }
        if let Answer::Results(results) = answer
            && harness::has_spare_word(self.entry)
            && (0..self.expected.columns()).any(|column| results.garbled(0, column).is_some())
        {
            notes.push(
                "A result with a bit set in its last limb's upper half is not stored.".into(),
            );
        }
        notes
    }
}

impl Subject for PolyfillSubject {
    fn identity(&self) -> Identity {
        let mut identity = Identity::new(Self::BACKEND, &self.file.path, "");
        identity.details.insert("on".into(), format!("{}:{}", Self::BACKEND, self.file.path));
        identity_on(identity, &self.adapter)
    }

    fn description(&self) -> Description {
        self.runner.describe(Description::default())
    }

    fn show_progress(&self, programs: u64, finding: Option<&Finding>) {
        self.runner.show(&self.adapter, programs, finding);
    }

    fn was_wedged(&self) -> bool {
        self.supervisor.was_wedged
    }

    fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError> {
        let file = Arc::clone(&self.file);
        let call = match Call::new(&file, job) {
            Ok(call) => call,
            Err(reason) => return Ok(Answer::Skipped(reason)),
        };
        Ok(match self.execute(&call, Loops::Trusted)? {
            Answer::Results(results) if call.wrong_rows(&results).next().is_some() => {
                self.excuse(&call, &results)?.map_or(Answer::Results(results), Answer::Skipped)
            }
            // The file is valid, so this says nothing about its arithmetic.
            Answer::Failed(Kind::Rejected, why) => {
                Answer::Skipped(format!("{} does not compile here: {why}", job.program.name()))
            }
            answer => answer,
        })
    }

    fn runs_by_name(&self) -> bool {
        true
    }

    fn unusual_choices(&self, _: &Variant) -> Variant {
        Variant::default()
    }

    fn complete_variant(&self, _: &Variant) -> Variant {
        Variant::default()
    }

    fn explain(&mut self, job: Job<'_>, answer: &Answer) -> Result<Blame, SubjectError> {
        let call = Call::new(&self.file, job).map_err(SubjectError::Unusable)?;
        let (shader, job) = call.as_run(&self.file, job);
        let mut blame = blame::explain_polyfill(&self.runner, &self.adapter, job, &shader, answer)?;
        blame.evidence.splice(..0, call.preamble(&self.file, answer));
        Ok(blame)
    }

    fn attachments(&self, job: Job<'_>) -> Vec<Attachment> {
        let Ok(call) = Call::new(&self.file, job) else { return Vec::new() };
        let (shader, job) = call.as_run(&self.file, job);
        reproducer(&self.adapter, &shader, job, "The polyfill, and an entry point that calls it.")
    }
}
