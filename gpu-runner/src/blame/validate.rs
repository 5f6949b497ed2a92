//! Asks other projects' validators, where they are on the `PATH`, about a shader.

use std::io::{self, Write};
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use limbwise_lower::{Language, translate};
use limbwise_process::{Deadline, Error, Output};

use crate::known_good;

pub(super) const NOT_INSTALLED: &str = "is not on the PATH";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Validity {
    Valid,
    /// With the validator's complaint.
    Invalid(String),
    /// With the reason that there is no verdict.
    Unknown(String),
}

pub(super) struct Validator {
    pub program: &'static str,
    arguments: &'static [&'static str],
    /// `None` is WGSL.
    language: Option<Language>,
    deadline: Duration,
}

impl Validator {
    pub const SPIRV: Self = Self {
        program: "spirv-val",
        arguments: &["--target-env", "vulkan1.0", "-"],
        language: Some(Language::Spirv),
        deadline: Duration::from_secs(60),
    };
    pub const GLSL: Self = Self {
        program: "glslangValidator",
        arguments: &["--stdin", "-S", "comp"],
        language: Some(Language::Glsl),
        ..Self::SPIRV
    };
    /// Dawn's compiler, which has no 64-bit integers.
    pub const WGSL: Self =
        Self { program: "tint", arguments: &["--format", "wgsl"], language: None, ..Self::SPIRV };

    /// For a module of any version, under Vulkan 1.1's looser rules on layout at least.
    pub fn of_module(words: &[u32]) -> Self {
        let arguments = match words.get(1).map_or(0, |version| version >> 8 & 0xff) {
            0..=3 => &["--target-env", "vulkan1.1", "-"],
            4..=5 => &["--target-env", "vulkan1.2", "-"],
            _ => &["--target-env", "vulkan1.3", "-"],
        };
        Self { arguments, ..Self::SPIRV }
    }

    pub fn check(&self, shader: &[u8]) -> Validity {
        let Output { status, stdout, stderr } = match self.run(shader) {
            Ok(output) => output,
            Err(Error::Io(error)) if error.kind() == io::ErrorKind::NotFound => {
                return Validity::Unknown(NOT_INSTALLED.into());
            }
            Err(error) => return Validity::Unknown(format!("cannot be run ({error})")),
        };
        match status {
            None => Validity::Unknown("does not finish".into()),
            // A program of the same name may accept anything: Debian's `tint` is a game.
            Some(status) if status.success() && !self.accepts(b"no shader") => Validity::Valid,
            Some(status) if status.code() > Some(0) && self.accepts(&self.good_shader()) => {
                let printed = stderr + &String::from_utf8_lossy(&stdout);
                let complaint = printed.lines().find(|line| line.to_lowercase().contains("error"));
                Validity::Invalid(complaint.unwrap_or("it gives no reason").to_owned())
            }
            Some(status) => Validity::Unknown(format!("does not work ({status})")),
        }
    }

    fn good_shader(&self) -> Vec<u8> {
        let translated = |language| translate(known_good::SHADER, language).unwrap_or_default();
        self.language.map_or(known_good::SHADER.into(), translated)
    }

    fn accepts(&self, shader: &[u8]) -> bool {
        self.run(shader).is_ok_and(|output| output.status.is_some_and(|status| status.success()))
    }

    fn run(&self, shader: &[u8]) -> Result<Output, Error> {
        let (mut command, folder) = (Command::new(self.program), tempfile::tempdir()?);
        command.args(self.arguments);
        // Tint reads only files.
        if self.language.is_none() {
            std::fs::File::create(folder.path().join("shader.wgsl"))?.write_all(shader)?;
            command.arg("shader.wgsl").current_dir(&folder);
        }
        limbwise_process::run(
            command,
            shader,
            Deadline::new(self.deadline, &AtomicBool::new(false)),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs spirv-val and glslangValidator"]
    fn validators_tell_good_from_bad_and_a_broken_one_says_nothing() {
        for validator in [Validator::SPIRV, Validator::GLSL] {
            let good = validator.good_shader();
            assert_eq!(validator.check(&good), Validity::Valid);
            assert!(matches!(validator.check(&good[..good.len() - 8]), Validity::Invalid(_)));
            let broken = Validator { arguments: &["--no-such-option"], ..validator };
            assert!(matches!(broken.check(&good), Validity::Unknown(_)));
        }
    }

    #[test]
    #[cfg(unix)]
    fn one_that_hangs_or_takes_anything_says_nothing() {
        let shell = |arguments| Validator { program: "sh", arguments, ..Validator::WGSL };
        let hangs = Validator { deadline: Duration::ZERO, ..shell(&["-c", "sleep 600"]) };
        assert_eq!(hangs.check(b""), Validity::Unknown("does not finish".into()));
        for game in [&["-c", "exit 0"], &["-c", "exit 1"]] {
            assert!(matches!(shell(game).check(b"@compute"), Validity::Unknown(_)));
        }
        let judge = shell(&["-c", "grep -q @compute $0 || { echo $0: error: no >&2; exit 1; }"]);
        assert_eq!(judge.check(b"@compute"), Validity::Valid);
        assert_eq!(judge.check(b"fn"), Validity::Invalid("shader.wgsl: error: no".into()));
    }

    #[test]
    fn an_absent_validator_says_nothing() {
        let absent = Validator { program: "limbwise-has-no-such-validator", ..Validator::SPIRV };
        assert_eq!(absent.check(b""), Validity::Unknown("is not on the PATH".into()));
    }
}
