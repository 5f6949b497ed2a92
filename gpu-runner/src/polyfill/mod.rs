//! A user's own functions, on an adapter, as a subject.

mod binding;
mod call;
mod convention;
mod diagnosis;
mod discover;
mod file;
mod infer;
mod library;
mod operands;
mod probe;
mod request;
mod spec;

use std::sync::Arc;

use limbwise_fuzz::{
    Answer, Attachment, Blame, Description, Finding, Identity, Job, Kind, Results, Subject,
    SubjectError, Variant,
};
use limbwise_interp::{Batch, Outcomes, Value};
use limbwise_lower::Shader;

use crate::blame::foreign as blame;
use crate::foreign::{identity_on, reproducer};
use crate::loop_limit::LoopLimit;
use crate::reproducer::Buffers;
use crate::supervisor::Supervisor;
use crate::{Adapter, Runner, lock};
use file::Entry;
pub use file::{PolyfillError, PolyfillFile};
use library::Loops;
pub use request::{CommandSpecs, Request, Wanted};
pub use spec::modular::Operands;
pub use spec::modulus::Modulus;
use spec::modulus::to_number;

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
    file: &'a PolyfillFile,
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

    /// Whether the adapter left a loop early on any of these rows, which then say nothing of the function.
    fn is_cut_short(
        &mut self,
        call: &Call<'_>,
        rows: &[usize],
    ) -> Result<Option<u32>, SubjectError> {
        let LoopLimit::After(limit) =
            self.runner.loop_limit(&self.adapter, &mut self.supervisor)?
        else {
            return Ok(None);
        };
        // The rows of a workgroup share its passes, so they run again together.
        let [trusted, watched] =
            [Loops::Trusted, Loops::Watched].map(|loops| call.words(&mut self.supervisor, loops));
        let stride = call.entry.binding.output_words;
        Ok(match (trusted?, watched?) {
            (Ok(trusted), Ok(watched))
                if rows.iter().all(|row| trusted[row * stride] == watched[row * stride]) =>
            {
                None
            }
            _ => Some(limit),
        })
    }
}

impl<'a> Call<'a> {
    /// The error is the reason to skip the job.
    fn new(file: &'a PolyfillFile, job: Job<'_>) -> Result<Self, String> {
        let entry = file
            .entry(job.program.name())
            .ok_or("the file has no function of the program's name")?;
        let other = || format!("the program is not what {} must give", job.program.name());
        let asked = job.program.eval_batch(job.inputs).map_err(|error| error.to_string())?;
        let defined = |row: &usize| (0..asked.columns()).any(|at| asked.words(*row, at).is_some());
        let spare = (0..asked.rows()).find(defined).ok_or("no input has a defined result")?;
        let inputs =
            job.inputs.select((0..asked.rows()).map(|row| if defined(&row) { row } else { spare }));

        let definition = entry.spec.with_edges.as_ref().unwrap_or(&entry.spec.program);
        let expected = definition.eval_batch(&inputs).map_err(|_| other())?;
        let agrees =
            |row, at| asked.words(row, at).is_none_or(|it| Some(it) == expected.words(row, at));
        let is_same = job.program.result_widths().eq(definition.result_widths())
            && (0..asked.rows()).all(|row| (0..asked.columns()).all(|at| agrees(row, at)));
        is_same.then_some(Self { file, entry, inputs, expected }).ok_or_else(other)
    }

    fn shader(&self, loops: Loops) -> Shader {
        self.file.library.shader(&self.entry.callable, &self.entry.signature, loops)
    }

    fn words(
        &self,
        supervisor: &mut Supervisor,
        loops: Loops,
    ) -> Result<Result<Vec<u32>, Answer>, SubjectError> {
        let binding = &self.entry.binding;
        call::run(
            supervisor,
            &self.shader(loops),
            &binding.pack_all(&self.inputs),
            self.inputs.rows(),
            binding.output_words,
        )
    }

    fn run(&self, supervisor: &mut Supervisor) -> Result<Answer, SubjectError> {
        let unpack = |words: Vec<u32>| {
            self.entry.binding.unpack(&words, |row, value| self.reduced(row, value))
        };
        Ok(self
            .words(supervisor, Loops::Trusted)?
            .map_or_else(|answer| answer, |words| Answer::Results(unpack(words))))
    }

    /// The right value in place of one that is allowed for being congruent to it, which is noted.
    fn reduced(&self, row: usize, given: Value) -> Value {
        let right = self
            .expected
            .words(row, 0)
            .filter(|right| *right != given.words() && self.file.is_congruent());
        let Some((right, field)) = right.zip(self.entry.spec.field.as_ref()) else { return given };
        let number = to_number(given.words());
        if &number % &field.modulus.0 != to_number(right) {
            return given;
        }
        let (arguments, mut smallest) = (self.inputs.row(row), lock(&self.entry.unreduced));
        let size = arguments.iter().map(|it| to_number(it.words()).bits()).sum();
        if smallest.as_ref().is_none_or(|smallest| size < smallest.0) {
            let result = if number == field.modulus.0 { "p".to_owned() } else { given.to_string() };
            let arguments = Vec::from_iter(arguments.iter().map(Value::to_string)).join(", ");
            *smallest = Some((size, format!("({arguments}) gives {result}")));
        }
        Value::from_words(given.width(), right)
    }

    fn wrong_rows(&self, results: &Results) -> Vec<usize> {
        let is_wrong = |row, column| {
            self.expected.words(row, column).is_some_and(|it| results.words(row, column) != Ok(it))
        };
        (0..self.inputs.rows())
            .filter(|row| (0..self.expected.columns()).any(|at| is_wrong(*row, at)))
            .collect()
    }

    fn buffers(&self) -> Buffers {
        let (binding, mut buffers) = (
            &self.entry.binding,
            Buffers { element_size: 4, inputs: Vec::new(), expected: Vec::new() },
        );
        for row in 0..self.inputs.rows() {
            let (mut input, mut output, mut expected) =
                (Vec::new(), vec![0; binding.output_words], vec![None; binding.output_words]);
            binding.pack(&self.inputs, row, &mut input);
            for (column, (piece, _)) in binding.results.iter().enumerate() {
                let right = self
                    .expected
                    .words(row, column)
                    .inspect(|right| piece.store(right, &mut output));
                piece.words.iter().for_each(|at| expected[*at] = right.map(|_| output[*at].into()));
            }
            buffers.inputs.push(input.into_iter().map(u64::from).collect());
            buffers.expected.push(expected);
        }
        buffers
    }

    /// What the reader of a finding should know before any adapter's word.
    fn preamble(&self, answer: &Answer) -> Vec<String> {
        let Entry { callable, spec, binding, about, .. } = self.entry;
        let mut notes = vec![format!("{}: {about}", callable.place)];
        let row = if let Answer::Results(results) = answer {
            self.wrong_rows(results).first().copied()
        } else {
            None
        };
        let (row, mut words) = (row.unwrap_or(0), Vec::new());
        if spec
            .program
            .eval(&self.inputs.row(row))
            .is_ok_and(|outcomes| outcomes[0].value().is_none())
        {
            notes.push("Only Limbwise's edge rules give this input a value.".into());
        }
        binding.pack(&self.inputs, row, &mut words);
        let operands = Vec::from_iter(binding.operands.iter().map(|piece| piece.show(&words)));
        notes.push(format!("In its limbs, the input is {}.", operands.join(", ")));
        let Answer::Results(results) = answer else { return notes };
        for (column, (_, width)) in binding.results.iter().enumerate() {
            let pair = self
                .expected
                .words(row, column)
                .zip(results.words(row, column).ok())
                .filter(|(right, given)| right != given);
            let error = pair.and_then(|(right, given)| {
                diagnosis::describe(
                    &to_number(right),
                    &to_number(given),
                    width.bits(),
                    spec.field.as_ref(),
                )
            });
            notes.extend(error.map(|error| format!("The result is {error}.")));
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
        let mut description = Description::default();
        description.options = self.file.options(true);
        self.runner.describe(description)
    }

    fn show_progress(&self, programs: u64, finding: Option<&Finding>) {
        self.runner.show(&self.adapter, programs, finding);
    }

    fn was_wedged(&self) -> bool {
        self.supervisor.was_wedged && self.adapter.can_be_wedged()
    }

    fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError> {
        let file = Arc::clone(&self.file);
        let call = match Call::new(&file, job) {
            Ok(call) => call,
            Err(reason) => return Ok(Answer::Skipped(reason)),
        };
        Ok(match call.run(&mut self.supervisor)? {
            Answer::Results(results)
                if let rows = call.wrong_rows(&results)
                    && !rows.is_empty() =>
            {
                match self.is_cut_short(&call, &rows)? {
                    Some(limit) => Answer::Skipped(format!(
                        "{} never ends, or makes more than the {limit} loop passes that this adapter allows",
                        job.program.name()
                    )),
                    None => Answer::Results(results),
                }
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
        let job = Job::new(job.program, &call.inputs, job.variant);
        let run = |adapter: &Adapter, supervisor: &mut Supervisor| match self.file.lack(adapter) {
            Some(lack) => Ok(Answer::Skipped(format!("it has no {lack}"))),
            None => call.run(supervisor),
        };
        let mut blame = blame::explain_polyfill(&self.runner, &self.adapter, job, &run, answer)?;
        blame.evidence.splice(..0, call.preamble(answer));
        Ok(blame)
    }

    fn attachments(&self, job: Job<'_>) -> Vec<Attachment> {
        let Ok(call) = Call::new(&self.file, job) else { return Vec::new() };
        let about = "The polyfill, and an entry point that calls it.";
        reproducer(&self.adapter, &call.shader(Loops::Trusted), Some(call.buffers()), about)
    }
}
