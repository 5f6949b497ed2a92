//! A command that compiles programs to shaders.

use limbwise_fuzz::{Attachment, Identity, Kind, SubjectError};
use limbwise_interp::Program;
use limbwise_process::{Output, quote_tail};

use super::CommandLine;
use super::line::{QUOTED_BYTES, describe_exit};
use super::protocol::{self, KNOWN_GOOD, Reply};
use crate::Patience;
use crate::child;

const SPIRV_MAGIC: u32 = 0x0723_0203;

/// A command that is run once for each program. It reads a request, and writes a shader.
#[derive(Clone, Debug)]
pub struct ShaderCommand {
    line: CommandLine,
    patience: Patience,
}

/// What a [`ShaderCommand`] made of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Emitted {
    /// A SPIR-V module, which may be invalid.
    Spirv(Vec<u32>),
    /// Text, which may be WGSL.
    Wgsl(String),
    /// It failed, in this way and with this message.
    Failed(Kind, String),
    /// It does not take such programs, for this reason.
    Skipped(String),
}

impl ShaderCommand {
    /// Runs nothing yet.
    pub fn new(line: CommandLine, patience: Patience) -> Self {
        Self { line, patience }
    }

    /// Names the command.
    pub fn identity(&self) -> Identity {
        self.line.identity("shader")
    }

    /// Compiles a program without ops. To fail on that is an error.
    pub fn check(&self) -> Result<Emitted, SubjectError> {
        match self.run(&protocol::known_good().0)? {
            Emitted::Failed(_, message) => Err(SubjectError::Unusable(format!(
                "`{}` fails on {KNOWN_GOOD}: {message}",
                self.line
            ))),
            emitted => Ok(emitted),
        }
    }

    /// Compiles a program. A failure is blamed on it only if [`check`](Self::check) passes afterwards.
    pub fn compile(&self, program: &Program) -> Result<Emitted, SubjectError> {
        let emitted = self.run(program)?;
        if matches!(emitted, Emitted::Failed(..)) {
            self.check()?;
        }
        Ok(emitted)
    }

    /// The request for a program, and the command that it goes to.
    pub fn attachments(&self, program: &Program) -> Vec<Attachment> {
        self.line.attachments(protocol::request(program, None))
    }

    fn run(&self, program: &Program) -> Result<Emitted, SubjectError> {
        let request = protocol::request(program, None);
        let Output { status, stdout, stderr } =
            child::run(|| self.line.command(), request.as_bytes(), &self.patience)?;
        let (kind, what) = match status {
            Some(status) if status.success() => return self.read(stdout),
            Some(status) if status.code().is_some() => (Kind::Rejected, describe_exit(status)),
            Some(status) => (Kind::Crash, describe_exit(status)),
            None => (Kind::Hang, format!("no shader came in {:?}", self.patience.allowance())),
        };
        Ok(Emitted::Failed(kind, what + &quote_tail(stderr.as_bytes(), QUOTED_BYTES)))
    }

    fn read(&self, output: Vec<u8>) -> Result<Emitted, SubjectError> {
        let malformed = |what| Emitted::Failed(Kind::Malformed, format!("its output is {what}"));
        if output.starts_with(&SPIRV_MAGIC.to_le_bytes()) {
            let (words, []) = output.as_chunks() else {
                return Ok(malformed("SPIR-V that ends in the middle of a word"));
            };
            return Ok(Emitted::Spirv(words.iter().copied().map(u32::from_le_bytes).collect()));
        }
        let Ok(text) = String::from_utf8(output) else {
            return Ok(malformed("neither little-endian SPIR-V nor UTF-8"));
        };
        let text = text.trim_start_matches('\u{feff}');
        match text.trim_start().chars().next() {
            None => Ok(malformed("empty")),
            Some('{') => self.read_reply(text),
            Some(_) => Ok(Emitted::Wgsl(text.into())),
        }
    }

    fn read_reply(&self, text: &str) -> Result<Emitted, SubjectError> {
        let why = match protocol::reply(text.as_bytes(), None) {
            Ok(Reply::Skip(reason)) => return Ok(Emitted::Skipped(reason)),
            Ok(Reply::Reject(message)) => return Ok(Emitted::Failed(Kind::Rejected, message)),
            Ok(Reply::Results(_)) => "`results` are for `exec:`".into(),
            Err(why) => why,
        };
        Err(SubjectError::Unusable(format!(
            "`{}` wrote JSON that is no skip or rejection: {why}\nit was: {}",
            self.line,
            protocol::excerpt(text.trim())
        )))
    }
}
