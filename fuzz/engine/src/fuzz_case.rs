use std::fmt;

use arbitrary::{Arbitrary, Unstructured};
use limbwise_interp::{Batch, Case, Program};

use crate::{Generator, Job, Variant, generate_inputs};

const ROWS: usize = 32;

/// A program with inputs, made from a fuzzer's bytes. Any bytes give one.
///
/// Its `Debug` form is a case file, so `cargo fuzz fmt` prints something that can be replayed.
#[derive(Clone)]
#[non_exhaustive]
pub struct FuzzCase {
    /// The program.
    pub program: Program,
    /// Up to 32 rows, none with undefined behaviour. There may be none at all.
    pub inputs: Batch,
    choices: [u8; 64],
}

impl FuzzCase {
    /// Bytes from which a subject can pick a variant.
    pub fn choices(&self) -> Unstructured<'_> {
        Unstructured::new(&self.choices)
    }

    /// The case file: the program, the variant, and a `; run:` line for each row.
    pub fn to_case(&self, variant: &Variant) -> Case {
        Job::new(&self.program, &self.inputs, variant).to_case()
    }
}

impl<'a> Arbitrary<'a> for FuzzCase {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        thread_local!(static GENERATOR: Generator = Generator::default());
        // Short seeds, so that most of a short input goes to the program.
        let (variant_seed, input_seed): (u16, u16) = bytes.arbitrary()?;
        let program = GENERATOR.with(|generator| generator.program(bytes));
        let mut choices = [0; 64];
        fastrand::Rng::with_seed(variant_seed.into()).fill(&mut choices);
        Ok(Self { inputs: generate_inputs(&program, ROWS, input_seed.into()), program, choices })
    }
}

impl fmt::Debug for FuzzCase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.to_case(&Variant::default()))
    }
}
