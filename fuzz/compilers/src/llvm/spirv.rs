//! The SPIR-V back end.

use limbwise_fuzz::{Answer, Job, Variant};

use super::tool::{Axis, Tool};

pub(super) struct Spirv;

impl Tool for Spirv {
    fn subject(&self) -> &'static str {
        "llvm-spirv"
    }

    fn program(&self) -> &'static str {
        "llc"
    }

    fn axes(&self) -> &'static [Axis] {
        &[]
    }

    fn arguments(&self, _variant: &Variant, _users: &[String]) -> Vec<String> {
        ["-mtriple=spirv64", "-filetype=obj", "-o", "-"].map(str::to_owned).into()
    }

    fn answers(&self, _jobs: &[Job<'_>], _output: &[u8]) -> Result<Vec<Answer>, Answer> {
        Err(Answer::Skipped("SPIR-V cannot be read yet".to_owned()))
    }
}
