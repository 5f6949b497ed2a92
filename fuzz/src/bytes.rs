//! Makes the most of short inputs, which are all that libFuzzer has at first.

use std::sync::LazyLock;

use arbitrary::{Arbitrary, Unstructured};
use fastrand::Rng;
use limbwise_fuzz::{FuzzCase, Generator};
use limbwise_interp::Program;
use sha2::{Digest, Sha256};

/// More bytes than a case or a variant reads.
const ENOUGH: usize = 2048;

pub(crate) static GENERATOR: LazyLock<Generator> = LazyLock::new(Generator::default);

/// Uses up an input. Gives its bytes, and a source of noise that depends on every one of them.
pub(crate) fn take<'a>(input: &mut Unstructured<'a>) -> arbitrary::Result<(&'a [u8], Rng)> {
    let bytes = input.bytes(input.len())?;
    let seed = Sha256::digest(bytes)[..8].iter().fold(0, |seed, byte| seed << 8 | u64::from(*byte));
    Ok((bytes, Rng::with_seed(seed)))
}

pub(crate) fn noise(rng: &mut Rng) -> [u8; ENOUGH] {
    let mut noise = [0; ENOUGH];
    rng.fill(&mut noise);
    noise
}

/// The bytes make the first decisions, so libFuzzer can steer. Noise makes the rest, where zeros
/// would give the same plain program every time.
pub(crate) fn case(bytes: &[u8], rng: &mut Rng) -> arbitrary::Result<FuzzCase> {
    FuzzCase::arbitrary(&mut Unstructured::new(&[bytes, &noise(rng)].concat()))
}

/// The same for a program alone, which saves the search for its inputs.
pub(crate) fn program(bytes: &[u8], rng: &mut Rng) -> Program {
    GENERATOR.program(&mut Unstructured::new(&[bytes, &noise(rng)].concat()))
}

/// Makes a wrapper of a `String` a target's input. Bytes that are UTF-8 stand for themselves, and
/// the others for what `$generate` makes of them, with typos.
macro_rules! text_input {
    ($input:ident, $generate:ident) => {
        impl<'a> arbitrary::Arbitrary<'a> for $input {
            fn arbitrary(input: &mut arbitrary::Unstructured<'a>) -> arbitrary::Result<Self> {
                let (bytes, mut rng) = $crate::bytes::take(input)?;
                Ok(Self(match str::from_utf8(bytes) {
                    Ok(text) => text.to_owned(),
                    Err(_) => $crate::typos::in_text(&$generate(bytes, &mut rng)?, &mut rng),
                }))
            }
        }

        printed_as!($input, |it| it.0);
    };
}
pub(crate) use text_input;

/// What the inputs of one byte stand for.
#[cfg(test)]
pub(crate) fn shortest<T: for<'a> Arbitrary<'a>>() -> impl Iterator<Item = T> {
    (0..=u8::MAX).map(|byte| T::arbitrary_take_rest(Unstructured::new(&[byte])).unwrap())
}
