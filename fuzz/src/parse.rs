//! The parser and the printer against each other.

use fastrand::Rng;
use limbwise_fuzz::Variant;
use limbwise_interp::{Case, Program};

use crate::bytes::{self, text_input};

/// The input of `parse`. Bytes that are UTF-8 stand for themselves, so case files can be seeds.
/// The others, which never reach the parser as they are, stand for a generated case with typos.
pub struct Text(String);

impl Text {
    /// Panics if the parser does, or if what it accepts changes by being printed and read again.
    /// Tells whether the text was accepted.
    pub fn check(&self) -> bool {
        let case = match Case::parse(&self.0) {
            Ok(case) => case,
            Err(error) => {
                assert!(!error.to_string().is_empty(), "the error has no message");
                return false;
            }
        };
        let printed = case.to_string();
        let again = Case::parse(&printed)
            .unwrap_or_else(|error| panic!("the printed form is refused: {error}\n{printed}"));
        assert_eq!(again.to_string(), printed, "printing is not stable");
        assert_eq!(contents(&again), contents(&case), "printing loses something:\n{printed}");
        true
    }
}

/// What a printer could drop every time, which would leave its output stable.
fn contents(case: &Case) -> impl PartialEq + std::fmt::Debug {
    let instructions = case.programs().iter().flat_map(Program::instructions);
    let instructions = instructions.map(|i| (i.op(), i.flags(), i.width(), i.target()));
    let runs = case.runs().iter().map(|run| (run.arguments().to_vec(), run.expected().to_vec()));
    (Vec::from_iter(instructions), Vec::from_iter(runs), case.lowering().map(str::to_owned))
}

text_input!(Text, generate);

fn generate(bytes: &[u8], rng: &mut Rng) -> arbitrary::Result<String> {
    let mut case = bytes::case(bytes, rng)?;
    // With more, nearly every typo would fall in a `; run:` line.
    case.inputs = case.inputs.select(0..case.inputs.rows().min(2));
    Ok(case.to_case(&Variant::default()).to_string())
}

#[cfg(test)]
mod tests {
    use arbitrary::{Arbitrary, Unstructured};

    use super::*;

    #[test]
    fn a_case_file_stands_for_itself() {
        let file = "define i8 @f(i8 %a) {\n  ret i8 %a\n}\n; run: @f(1) == 1\n";
        let text = Text::arbitrary_take_rest(Unstructured::new(file.as_bytes())).unwrap();
        assert_eq!(format!("{text:#?}"), file);
        assert!(text.check());
    }

    #[test]
    fn other_bytes_give_both_good_and_bad_cases() {
        let accepted = bytes::shortest::<Text>().skip(128).filter(Text::check).count();
        assert!((25..100).contains(&accepted), "{accepted} of 128");
    }
}
