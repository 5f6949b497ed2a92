//! The lowering against the interpreter, and its WGSL against naga.

use std::fmt;

use arbitrary::{Arbitrary, Unstructured};
use limbwise_fuzz::{Known, Triage};
use limbwise_lower::{Kernel, Simulator};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::bytes;
use crate::trial::Trial;

/// The input of `lowering`: a program, its arguments and a value for every axis.
pub struct Lowered(Trial);

impl Lowered {
    /// Panics unless the simulator agrees with the interpreter, and naga accepts the shader.
    /// Tells whether any result was compared.
    pub fn check(&self) -> bool {
        // A lowering that is too large is skipped by the simulator too.
        if let Ok(kernel) = Kernel::of_job(self.0.job()) {
            validate(&kernel.wgsl());
        }
        self.0.check(&Triage::new(Known::default()), &mut Simulator::default())
    }
}

fn validate(wgsl: &str) {
    let module = naga::front::wgsl::parse_str(wgsl)
        .unwrap_or_else(|error| panic!("naga cannot parse: {}", error.emit_to_string(wgsl)));
    Validator::new(ValidationFlags::all(), Capabilities::SHADER_INT64)
        .validate(&module)
        .unwrap_or_else(|error| panic!("naga finds a fault: {}", error.emit_to_string(wgsl)));
}

impl<'a> Arbitrary<'a> for Lowered {
    fn arbitrary(input: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        let (bytes, mut rng) = bytes::take(input)?;
        let mut case = bytes::case(bytes, &mut rng)?;
        // Simulating a wide row is slow under instrumentation, and more programs find more.
        let words = case.program.values().map(|value| case.program.width(value).words()).max();
        let rows = case.inputs.rows().div_ceil(words.unwrap_or(1));
        case.inputs = case.inputs.select(0..rows);
        Ok(Self(Trial::of_case(case, &Simulator::default())))
    }
}

impl fmt::Debug for Lowered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use limbwise_interp::Case;

    use super::*;

    #[test]
    fn short_inputs_are_compared_under_many_lowerings_and_print_as_cases() {
        let (mut compared, mut lowerings) = (0, HashSet::new());
        for input in bytes::shortest::<Lowered>() {
            compared += usize::from(input.check());
            let case = Case::parse(&format!("{input:#?}")).unwrap();
            assert_eq!(case.runs().len(), input.0.inputs.rows());
            assert_eq!(case.lowering().unwrap().parse(), Ok(input.0.variant.clone()));
            lowerings.insert(input.0.variant);
        }
        assert!(compared > 230 && lowerings.len() > 200, "{compared}, {}", lowerings.len());
    }

    #[test]
    #[should_panic = "naga finds a fault"]
    fn an_invalid_shader_is_caught() {
        validate("@compute @workgroup_size(0) fn main() {}");
    }
}
