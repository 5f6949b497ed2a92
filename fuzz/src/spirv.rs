//! The reader and the writer of SPIR-V against each other.

use std::{fmt, slice};

use arbitrary::{Arbitrary, Unstructured};
use fastrand::Rng;
use limbwise_formats::{SpirvError, from_spirv, to_spirv};
use limbwise_interp::Program;

use crate::{accepted, bytes, typos};

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;

/// The input of `spirv`. Bytes that start as a module does stand for themselves, so modules can be
/// seeds. The others stand for a generated module with mistakes.
pub struct Binary(Vec<u8>);

impl Binary {
    /// Panics if the reader does, or if a function that it accepts loses a value by being printed,
    /// or written and read again. Tells whether there was such a function.
    pub fn check(&self) -> bool {
        let functions = from_spirv(&self.0).unwrap_or_default();
        let programs: Vec<_> = functions.into_iter().filter_map(|it| it.program.ok()).collect();
        for program in &programs {
            accepted::check(program);
            match rewritten(program) {
                Ok(again) => assert_keeps_values(program, &again),
                Err(SpirvError::Unsupported(_)) => {}
                Err(error) => panic!("the writer gives {error}\n{program}"),
            }
        }
        !programs.is_empty()
    }
}

fn rewritten(program: &Program) -> Result<Program, SpirvError> {
    from_spirv(&to_spirv(slice::from_ref(program))?)?.remove(0).program
}

fn assert_keeps_values(program: &Program, again: &Program) {
    let (before, after) = (accepted::outcomes(program), accepted::outcomes(again));
    let kept = before.iter().zip(&after).all(|(old, new)| old.value().is_none() || old == new);
    assert!(kept && before.len() == after.len(), "writing loses a value:\n{program}\n{again}");
}

/// Word counts stay right, since a wrong one ends the reading at once.
fn with_mistakes(module: &[u8], rng: &mut Rng) -> Vec<u8> {
    let words: Vec<_> = module.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let (header, mut rest) = words.split_at(HEADER_WORDS);
    let mut instructions = Vec::new();
    while let Some(first) = rest.first() {
        instructions.extend(rest.split_off(..*first as usize >> 16));
    }
    if rng.bool() {
        typos::among(&mut instructions, rng);
    }
    let mut instructions: Vec<_> = instructions.into_iter().map(<[u32]>::to_vec).collect();
    for _ in 0..rng.u8(..3) {
        let place = rng.usize(..instructions.len());
        spoil(&mut instructions[place], header[3], rng);
    }
    header.iter().chain(instructions.iter().flatten()).flat_map(|word| word.to_le_bytes()).collect()
}

fn spoil(instruction: &mut Vec<u32>, id_bound: u32, rng: &mut Rng) {
    let place = rng.usize(..instruction.len());
    match rng.u8(..6) {
        // The core's opcodes for integers, composites and control flow are all below 256.
        _ if place == 0 => instruction[0] = rng.u8(..).into(),
        0 => drop(instruction.remove(place)),
        1 => instruction.insert(place, rng.u32(..=id_bound)),
        2 => instruction[place] = u32::MAX >> rng.u32(..32),
        _ => instruction[place] = rng.u32(..=id_bound),
    }
    instruction[0] = (instruction.len() as u32) << 16 | instruction[0] & 0xffff;
}

impl<'a> Arbitrary<'a> for Binary {
    fn arbitrary(input: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        let (bytes, mut rng) = bytes::take(input)?;
        if [MAGIC.to_le_bytes(), MAGIC.to_be_bytes()].iter().any(|magic| bytes.starts_with(magic)) {
            return Ok(Self(bytes.to_vec()));
        }
        let module = to_spirv(&[bytes::program(bytes, &mut rng)]);
        Ok(Self(with_mistakes(&module.map_err(|_| arbitrary::Error::IncorrectFormat)?, &mut rng)))
    }
}

/// In hexadecimal, for `xxd -r -p`.
impl fmt::Debug for Binary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn constant(value: u8) -> Program {
        format!("define i8 @f() {{ ret i8 {value} }}").parse().unwrap()
    }

    #[test]
    fn a_module_stands_for_itself() {
        let module = to_spirv(&[constant(1)]).unwrap();
        let binary = Binary::arbitrary_take_rest(Unstructured::new(&module)).unwrap();
        assert!(binary.0 == module && binary.check());
    }

    #[test]
    fn other_bytes_give_both_good_and_bad_modules() {
        let accepted = bytes::shortest::<Binary>().filter(Binary::check).count();
        assert!((50..200).contains(&accepted), "{accepted} of 256");
    }

    #[test]
    #[should_panic = "writing loses a value"]
    fn a_changed_value_is_caught() {
        assert_keeps_values(&constant(1), &constant(2));
    }
}
