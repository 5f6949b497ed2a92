//! Asks the Khronos validators, where they are on the `PATH`, about a shader.

use std::io::{self, Seek, Write};
use std::process::{Command, Output};

use limbwise_lower::{Language, translate};

use crate::known_good;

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
    language: Language,
}

impl Validator {
    pub const SPIRV: Self = Self {
        program: "spirv-val",
        arguments: &["--target-env", "vulkan1.0", "-"],
        language: Language::Spirv,
    };
    pub const GLSL: Self = Self {
        program: "glslangValidator",
        arguments: &["--stdin", "-S", "comp"],
        language: Language::Glsl,
    };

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
        match self.run(shader) {
            Ok(output) if output.status.success() => Validity::Valid,
            Ok(output) if output.status.code().is_some() && self.accepts_a_good_shader() => {
                let printed = [output.stderr, output.stdout].concat();
                let printed = String::from_utf8_lossy(&printed);
                let complaint = printed.lines().find(|line| line.to_lowercase().contains("error"));
                Validity::Invalid(complaint.unwrap_or("it gives no reason").to_owned())
            }
            Ok(output) => Validity::Unknown(format!("does not work ({})", output.status)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Validity::Unknown("is not on the PATH".into())
            }
            Err(error) => Validity::Unknown(format!("cannot be run ({error})")),
        }
    }

    /// A broken validator refuses everything.
    fn accepts_a_good_shader(&self) -> bool {
        translate(known_good::SHADER, self.language)
            .is_ok_and(|shader| self.run(&shader).is_ok_and(|output| output.status.success()))
    }

    fn run(&self, shader: &[u8]) -> io::Result<Output> {
        let mut input = tempfile::tempfile()?;
        input.write_all(shader)?;
        input.rewind()?;
        Command::new(self.program).args(self.arguments).stdin(input).output()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs spirv-val and glslangValidator"]
    fn validators_tell_good_from_bad_and_a_broken_one_says_nothing() {
        for validator in [Validator::SPIRV, Validator::GLSL] {
            let good = translate(known_good::SHADER, validator.language).unwrap();
            assert_eq!(validator.check(&good), Validity::Valid);
            assert!(matches!(validator.check(&good[..good.len() - 8]), Validity::Invalid(_)));
            let broken = Validator { arguments: &["--no-such-option"], ..validator };
            assert!(matches!(broken.check(&good), Validity::Unknown(_)));
        }
    }

    #[test]
    fn an_absent_validator_says_nothing() {
        let absent = Validator { program: "limbwise-has-no-such-validator", ..Validator::SPIRV };
        assert_eq!(absent.check(b""), Validity::Unknown("is not on the PATH".into()));
    }
}
