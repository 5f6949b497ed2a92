//! A command that runs programs, as a subject.

use std::process::ExitStatus;

use limbwise_fuzz::{
    Answer, Attachment, Blame, Description, Identity, Job, Kind, Layer, Subject, SubjectError,
};
use limbwise_interp::{Batch, Program};
use limbwise_process::{Child, Error};

use super::CommandLine;
use super::line::{KILLED, QUOTED_BYTES, describe_exit};
use super::protocol::{self, KNOWN_GOOD, Reply};
use crate::Patience;
use crate::child::TRIES;

/// How many deadlines a command gets to start in, and to show that it is slow and does not hang.
const DEADLINE_FACTOR: u32 = 6;

/// A long-lived command that reads a request, a line of JSON, and writes its answer as another.
///
/// A crash or a hang is an answer only if the command works once it is started again. A violation of
/// the protocol is always an error, as it says nothing about the arithmetic.
pub struct Exec {
    line: CommandLine,
    patience: Patience,
    process: Option<Child>,
    requests: u64,
    by_name: bool,
}

// These are part of the API. After a panic the child is at worst out of step, which is an error.
impl std::panic::UnwindSafe for Exec {}
impl std::panic::RefUnwindSafe for Exec {}

impl Exec {
    /// The command is started by [`start`](Self::start), or else by the first job.
    pub fn new(line: CommandLine, patience: Patience) -> Self {
        Self { line, patience, process: None, requests: 0, by_name: false }
    }

    /// If `by_name`, only inputs are reduced.
    #[doc(hidden)]
    pub fn running_by_name(self, by_name: bool) -> Self {
        Self { by_name, ..self }
    }

    /// Restarts the command, and checks that it answers a program without ops.
    pub fn start(&mut self) -> Result<(), SubjectError> {
        self.process = None;
        let process = Child::start(self.line.command(), QUOTED_BYTES, protocol::read_line);
        self.process = Some(process.map_err(|why| self.unusable(format!("cannot start: {why}")))?);
        let (program, inputs) = protocol::known_good();
        // A command that exits after one answer would seem to crash on every program.
        for advice in ["", ", when asked again (it must read requests until its input ends)"] {
            if let Answer::Failed(kind, message) =
                self.ask(&program, &inputs, &self.extended_patience())?
            {
                self.process = None;
                let flush = " (it must end each answer with a newline, and flush it)";
                let advice = if kind == Kind::Hang { flush } else { advice };
                return Err(self.unusable(format!("fails on {KNOWN_GOOD}{advice}: {message}")));
            }
        }
        Ok(())
    }

    /// Keeps the process only if it can take another request.
    fn ask(
        &mut self,
        program: &Program,
        inputs: &Batch,
        patience: &Patience,
    ) -> Result<Answer, SubjectError> {
        let mut process = self.process.take().expect("it has been started");
        self.requests += 1;
        process.send(protocol::request(program, Some((self.requests, inputs))).into());
        let deadline = &mut patience.start();
        let line = match process.receive(deadline).transpose() {
            Some(Ok(line)) => line,
            Some(Err(error)) => return failure(process, Err(error), patience),
            None => {
                let exit = process.wait(deadline);
                return failure(process, exit, patience);
            }
        };
        let answer = protocol::reply(&line, Some(self.requests)).and_then(|reply| match reply {
            Reply::Results(rows) => protocol::results(&rows, program, inputs).map(Answer::Results),
            Reply::Skip(reason) => Ok(Answer::Skipped(reason)),
            Reply::Reject(message) => Ok(Answer::Failed(Kind::Rejected, message)),
        });
        let answer = answer.map_err(|why| {
            let line = protocol::excerpt(String::from_utf8_lossy(&line).trim());
            self.unusable(format!("wrote a line that is no answer: {why}\nthe line was: {line}"))
        })?;
        process.clear_stderr();
        self.process = Some(process);
        Ok(answer)
    }

    fn extended_patience(&self) -> Patience {
        self.patience.clone().deadline(self.patience.allowance().saturating_mul(DEADLINE_FACTOR))
    }

    fn unusable(&self, what: String) -> SubjectError {
        SubjectError::Unusable(format!("`{}` {what}", self.line))
    }
}

impl Subject for Exec {
    fn identity(&self) -> Identity {
        self.line.identity("exec")
    }

    fn description(&self) -> Description {
        Description::default().with_reduction(self.by_name).with_deadline(self.patience.deadline)
    }

    fn runs_by_name(&self) -> bool {
        self.by_name
    }

    fn run(&mut self, job: Job<'_>) -> Result<Answer, SubjectError> {
        let mut tries = 1..TRIES;
        let answer = loop {
            if self.process.is_none() {
                self.start()?;
            }
            match self.ask(job.program, job.inputs, &self.patience.clone())? {
                Answer::Failed(Kind::Crash, why)
                    if why.contains(KILLED) && tries.next().is_some() => {}
                answer => break answer,
            }
        };
        if self.process.is_none() {
            self.start()?;
        }
        Ok(answer)
    }

    fn explain(&mut self, job: Job<'_>, answer: &Answer) -> Result<Blame, SubjectError> {
        self.start()?;
        let again = self.ask(job.program, job.inputs, &self.extended_patience())?;
        let long = self.extended_patience().allowance();
        let (layer, seen) = match (answer, &again) {
            (_, Answer::Failed(Kind::Crash, message)) if message.contains(KILLED) => {
                (Layer::Unknown, "was killed, as happens when memory runs out".into())
            }
            (Answer::Failed(Kind::Hang, _), Answer::Failed(Kind::Hang, _)) => {
                (Layer::Compiler, format!("gave no answer to this one in {long:?}"))
            }
            (Answer::Failed(Kind::Hang, _), _) => {
                (Layer::Unknown, format!("got through this one within {long:?}: it is only slow"))
            }
            _ if fail_alike(job, answer, &again) => {
                (Layer::Compiler, "failed on this one in the same way".into())
            }
            _ => (Layer::Unknown, "did not fail alike on this one: earlier requests matter".into()),
        };
        let evidence = format!("Started anew, `{}` answered {KNOWN_GOOD}, and {seen}.", self.line);
        Ok(Blame::new(layer, vec![evidence]))
    }

    fn attachments(&self, job: Job<'_>) -> Vec<Attachment> {
        self.line.attachments(protocol::request(job.program, Some((1, job.inputs))))
    }
}

/// The crash or hang of a command that gave no answer.
fn failure(
    mut process: Child,
    exit: Result<ExitStatus, Error>,
    patience: &Patience,
) -> Result<Answer, SubjectError> {
    let (kind, what) = match exit {
        Ok(status) => (Kind::Crash, describe_exit(status)),
        Err(Error::TimedOut) => {
            (Kind::Hang, format!("no answer came in {:?}", patience.allowance()))
        }
        Err(Error::Stopped) => return Err(SubjectError::Interrupted),
        Err(Error::Io(error)) => return Err(SubjectError::Unusable(error.to_string())),
    };
    Ok(Answer::Failed(kind, what + &process.kill_and_quote()))
}

/// Whether both are one kind of failure, or some result is wrong in both.
fn fail_alike(job: Job<'_>, one: &Answer, other: &Answer) -> bool {
    match (one, other, job.program.eval_batch(job.inputs)) {
        (Answer::Failed(one, _), Answer::Failed(other, _), _) => one == other,
        (Answer::Results(one), Answer::Results(other), Ok(right)) => {
            let wrong_in_both = |row, column| {
                let Some(words) = right.words(row, column) else { return false };
                [one, other].iter().all(|it| it.words(row, column) != Ok(words))
            };
            (0..right.rows()).any(|row| (0..right.columns()).any(|at| wrong_in_both(row, at)))
        }
        _ => false,
    }
}
