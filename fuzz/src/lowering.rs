//! The lowering against the interpreter, and its WGSL against naga.

use arbitrary::{Arbitrary, Unstructured};
use limbwise_fuzz::{Known, Triage, generate_inputs};
use limbwise_interp::{Family, Instruction, Program};
use limbwise_lower::{Kernel, Simulator};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::bytes;
use crate::trial::Trial;

const ROWS: usize = 32;
/// A program of twice this [`cost`] is kept half of the time, and so on, so each size gets a share
/// of the time and none is left out.
const USUAL_COST: usize = 16;
/// Under `emit=spirv` the WGSL is only for a finding's readers, so naga gets one in this many.
const UNUSED_WGSL_ODDS: u8 = 8;

/// The input of `lowering`: a program, its arguments and a value for every axis.
pub struct Lowered {
    trial: Trial,
    validates: bool,
}

impl Lowered {
    /// Panics unless the simulator agrees with the interpreter, and naga accepts the shader.
    /// Tells whether any result was compared.
    pub fn check(&self) -> bool {
        // A lowering that is too large is skipped by the simulator too.
        if self.validates
            && let Ok(kernel) = Kernel::of_job(self.trial.job())
        {
            validate(&kernel.wgsl());
        }
        self.trial.check(&Triage::new(Known::default()), &mut Simulator::default())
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
        let mut program = bytes::program(bytes, &mut rng);
        // By noise, or libFuzzer would steer to the largest programs, which reach the most code.
        while rng.usize(..=cost(&program)) > USUAL_COST {
            program = bytes::program(&[], &mut rng);
        }
        // Simulating a wide row is slow under instrumentation, and more programs find more.
        let words = program.values().map(|value| program.width(value).words()).max();
        let inputs = generate_inputs(&program, ROWS.div_ceil(words.unwrap_or(1)), rng.u64(..));
        let trial = Trial::new(program, inputs, &Simulator::default(), &bytes::noise(&mut rng));
        let validates =
            trial.variant.get("emit") != Some("spirv") || rng.u8(..UNUSED_WGSL_ODDS) == 0;
        Ok(Self { trial, validates })
    }
}

/// Roughly the number of operations on 32-bit limbs.
fn cost(program: &Program) -> usize {
    let of = |instruction: &Instruction| {
        let width = instruction.width().max(instruction.target().unwrap_or(instruction.width()));
        let limbs = width.bits().div_ceil(32) as usize;
        match instruction.op().family() {
            Family::Divide => 4 * limbs * limbs,
            Family::Multiply => 2 * limbs * limbs,
            Family::Shift | Family::Bits => 3 * limbs,
            _ => limbs,
        }
    };
    program.instructions().iter().map(of).sum()
}

printed_as!(Lowered, |it| it.trial.job().to_case());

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
            assert_eq!(case.runs().len(), input.trial.inputs.rows());
            assert_eq!(case.lowering().unwrap().parse(), Ok(input.trial.variant.clone()));
            lowerings.insert(input.trial.variant);
        }
        assert!(compared > 230 && lowerings.len() > 200, "{compared}, {}", lowerings.len());
    }

    #[test]
    fn wide_programs_still_come_and_naga_sees_all_wgsl_that_a_driver_would() {
        let inputs: Vec<_> = bytes::shortest::<Lowered>().collect();
        let wider_than = |bits| {
            let is_wider = |it: &&Program| it.values().any(|value| it.width(value).bits() > bits);
            inputs.iter().map(|input| &input.trial.program).filter(is_wider).count()
        };
        assert!(wider_than(64) > 25 && wider_than(256) > 5, "{}", wider_than(256));
        let unseen = inputs.iter().filter(|input| !input.validates);
        let languages: HashSet<_> = unseen.map(|input| input.trial.variant.get("emit")).collect();
        assert_eq!(languages, HashSet::from([Some("spirv")]));
    }

    #[test]
    #[should_panic = "naga finds a fault"]
    fn an_invalid_shader_is_caught() {
        validate("@compute @workgroup_size(0) fn main() {}");
    }
}
