//! Someone else's shaders, on an adapter, as a subject.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use limbwise_fuzz::{
    Answer, Attachment, Blame, Description, Finding, Identity, Job, Kind, Subject, SubjectError,
};
use limbwise_interp::{Batch, Builder, Program, Value, Width};
use limbwise_lower::Shader;

use crate::blame::foreign as blame;
use crate::compiler::{Compiled, Compiler};
use crate::execute::{self, words};
use crate::loop_limit::LoopLimit;
use crate::reproducer::Buffers;
use crate::supervisor::Supervisor;
use crate::{Adapter, Runner};

/// Runs a [`Compiler`]'s shaders on one adapter.
pub struct Foreign<C> {
    runner: Runner,
    adapter: Adapter,
    supervisor: Supervisor,
    compiler: C,
    follows_layout: bool,
    /// What each program was compiled to, if it runs by name.
    by_name: Option<HashMap<String, Compiled>>,
    /// The text of the last job's program, and what ran: compiling again could give another shader.
    last: Option<(String, Compiled)>,
}

impl<C: Compiler> Foreign<C> {
    /// `runner` must have [workers](Runner::workers), since an invalid module can corrupt the
    /// process that holds the driver. With any other, every job is an error.
    pub fn new(runner: Runner, adapter: Adapter, compiler: C) -> Self {
        let supervisor = runner.supervise(adapter.clone());
        Self {
            runner,
            adapter,
            supervisor,
            compiler,
            follows_layout: false,
            by_name: None,
            last: None,
        }
    }

    /// If `by_name`, only inputs are reduced, and each program is compiled once. The compiler may
    /// then ignore the program, so it is not tried on a known-good one.
    #[doc(hidden)]
    pub fn running_by_name(self, by_name: bool) -> Self {
        Self { follows_layout: by_name, by_name: by_name.then(HashMap::new), ..self }
    }

    fn compile(&mut self, program: &Program) -> Result<Compiled, SubjectError> {
        if !self.runner.has_workers() {
            let reason = "another compiler's shaders are only run in a worker process";
            return Err(SubjectError::Unusable(reason.into()));
        }
        let Some(compiled) = &mut self.by_name else { return self.compiler.compile(program) };
        Ok(match compiled.entry(program.to_string()) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => entry.insert(self.compiler.compile(program)?).clone(),
        })
    }

    fn compile_and_run(
        &mut self,
        program: &Program,
        inputs: &Batch,
    ) -> Result<Answer, SubjectError> {
        let compiled = self.compile(program)?;
        self.last = Some((program.to_string(), compiled.clone()));
        Ok(match compiled {
            Compiled::Failed(kind, message) => Answer::Failed(kind, message),
            Compiled::Skipped(reason) => Answer::Skipped(reason),
            Compiled::Shader(shader) => match blame::complaint(&shader) {
                Some(complaint) => Answer::Failed(Kind::Malformed, complaint),
                None => {
                    execute::foreign(&self.adapter, &mut self.supervisor, &shader, program, inputs)?
                }
            },
        })
    }

    /// A shader with other bindings or another workgroup size would make a finding of every job.
    fn check_layout(&mut self) -> Result<(), SubjectError> {
        let (program, inputs) = known_good();
        let symptom = match self.compile_and_run(&program, &inputs)? {
            Answer::Failed(kind, message) => format!("{kind}: {message}"),
            Answer::Results(results) => {
                let wrong = |row: &usize| results.values().row(*row) != inputs.row(*row);
                let Some(row) = (0..inputs.rows()).find(wrong) else { return Ok(()) };
                let value = results.values().get(row, 0).to_string();
                let given = results.garbled(row, 0).unwrap_or(&value);
                format!("row {row} holds {given}, not {}", inputs.get(row, 0))
            }
            _ => return Ok(()),
        };
        Err(SubjectError::Unusable(format!(
            "its shader for a program that only returns its i32 parameter fails, so check the \
             entry point, the workgroup size and the buffers' layout: {symptom}"
        )))
    }

    fn last_compiled(&self, program: &Program) -> Option<&Compiled> {
        let (text, compiled) = self.last.as_ref()?;
        (*text == program.to_string()).then_some(compiled)
    }
}

impl<C: Compiler> Subject for Foreign<C> {
    fn identity(&self) -> Identity {
        identity_on(self.compiler.identity(), &self.adapter)
    }

    fn description(&self) -> Description {
        self.runner.describe(Description::default().with_reduction(self.runs_by_name()))
    }

    fn show_progress(&self, programs: u64, finding: Option<&Finding>) {
        self.runner.show(&self.adapter, programs, finding);
    }

    fn runs_by_name(&self) -> bool {
        self.by_name.is_some()
    }

    fn was_wedged(&self) -> bool {
        self.supervisor.was_wedged && self.adapter.can_be_wedged()
    }

    fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError> {
        if !self.follows_layout {
            self.check_layout()?;
            self.follows_layout = true;
        }
        self.compile_and_run(job.program, job.inputs)
    }

    fn explain(&mut self, job: Job<'_>, answer: &Answer) -> Result<Blame, SubjectError> {
        let compiled = match self.last_compiled(job.program) {
            Some(compiled) => compiled.clone(),
            None => self.compile(job.program)?,
        };
        blame::explain(&self.runner, &self.adapter, &mut self.supervisor, job, &compiled, answer)
    }

    fn probe_limits(&mut self) -> Result<Vec<String>, SubjectError> {
        Ok(match self.runner.loop_limit(&self.adapter, &mut self.supervisor)? {
            LoopLimit::None => Vec::new(),
            LoopLimit::After(passes) => vec![blame::loop_warning(passes)],
            limit => vec![limit.to_string()],
        })
    }

    fn attachments(&self, job: Job<'_>) -> Vec<Attachment> {
        let mut files = self.compiler.attachments(job.program);
        if let Some(Compiled::Shader(shader)) = self.last_compiled(job.program) {
            files.extend(reproducer(
                &self.adapter,
                shader,
                words::buffers(job.program, job.inputs).ok(),
                "Exactly what the compiler made.",
            ));
        }
        files
    }
}

/// The identity of someone's code, with the adapter that runs it as its driver.
pub(crate) fn identity_on(mut identity: Identity, adapter: &Adapter) -> Identity {
    let on = adapter.identity().clone();
    identity.driver = format!("on {}: {}, {}", on.backend, on.adapter, on.driver);
    identity.details.extend(on.details);
    identity
}

/// A foreign shader with a sentence `about` it, its buffers and a project that runs it.
pub(crate) fn reproducer(
    adapter: &Adapter,
    shader: &Shader,
    buffers: Option<Buffers>,
    about: &str,
) -> Vec<Attachment> {
    let path = if matches!(shader, Shader::Wgsl(_)) { "shader.wgsl" } else { "shader.spv" };
    let mut files = vec![Attachment::new(path, shader.clone().into_bytes())];
    if let Some(buffers) = buffers {
        let guide = format!("{path}\n    {about}\n");
        files.extend(buffers.attachments(adapter.identity(), shader, guide));
    }
    files
}

/// A program without ops, on rows that fill two workgroups.
fn known_good() -> (Program, Batch) {
    let width = Width::new(32).expect("32 is a width");
    let mut builder = Builder::new("f");
    let parameter = builder.parameter(width);
    let rows = (1..=128).map(|row| [Value::from_u64(width, row * 0x0102_0305)]);
    (builder.finish(&[parameter]).expect("it has a result"), Batch::of_rows([width], rows))
}

#[cfg(test)]
mod tests;
