//! What makes two failures the same bug.

use std::collections::HashMap;
use std::fmt::Write;

use limbwise_interp::{Definition, Op, Program, ValueId, Width};
use sha2::{Digest, Sha256};

use crate::{Kind, Subject, Variant};

/// Changes whenever the same failure would get another signature.
const VERSION: u32 = 1;

/// The signature of a failure of a reduced program, given the subject's
/// [unusual choices](crate::Subject::unusual_choices): 16 hexadecimal digits.
///
/// It covers the ops, their flags, the data flow and the class of each width. Names, the values of
/// literals, the inputs and the subject play no part.
pub fn signature(kind: Kind, program: &Program, choices: &Variant) -> String {
    Pattern::new(kind, program, choices).signature()
}

/// What a signature is the hash of.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    kind: Kind,
    shape: String,
    choices: Variant,
}

impl Pattern {
    pub fn new(kind: Kind, program: &Program, choices: &Variant) -> Self {
        match kind {
            // It cannot be reduced, so its program says nothing about its cause.
            Kind::Flaky => Self { kind, shape: String::new(), choices: Variant::default() },
            _ => Self { kind, shape: shape(program), choices: choices.clone() },
        }
    }

    /// However a named function fails, it is one bug.
    pub fn on(subject: &dyn Subject, kind: Kind, program: &Program, variant: &Variant) -> Self {
        if subject.runs_by_name() {
            let shape = format!("@{}", program.name());
            return Self { kind: Kind::Mismatch, shape, choices: Variant::default() };
        }
        Self::new(kind, program, &subject.unusual_choices(variant))
    }

    pub fn signature(&self) -> String {
        digest(&format!("{VERSION} {}\n{}\n{}", self.kind, self.choices, self.shape))
    }

    /// Whether `failure` is this one, perhaps with further choices that have not been dropped yet.
    pub fn covers(&self, failure: &Self) -> bool {
        let is_chosen = |(key, value)| failure.choices.get(key) == Some(value);
        self.kind == failure.kind
            && self.shape == failure.shape
            && self.choices.iter().all(is_chosen)
    }
}

pub(super) fn digest(text: &str) -> String {
    Sha256::digest(text)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn shape(program: &Program) -> String {
    let mut numbers = HashMap::new();
    let mut describe = |value: &ValueId| {
        let class = width_class(program.width(*value));
        match program.definition(*value) {
            Definition::Parameter(_) | Definition::Result { .. } => {
                let next = numbers.len();
                format!(" {class} %{}", numbers.entry(*value).or_insert(next))
            }
            _ => format!(" {class} constant"),
        }
    };
    let mut shape = String::new();
    for instruction in program.live_instructions(program.results()) {
        let mut operands = instruction.operands().to_vec();
        let comparison = plain_comparison(instruction.op());
        if comparison.is_some() {
            operands.sort_by_key(|id| matches!(program.definition(*id), Definition::Literal(_)));
        }
        shape.push_str(comparison.unwrap_or(instruction.op()).name());
        instruction.flags().iter().for_each(|flag| _ = write!(shape, " {flag}"));
        shape.extend(operands.iter().chain(instruction.results()).map(&mut describe));
        shape.push('\n');
    }
    shape.extend(program.results().iter().map(describe));
    shape
}

/// Compilers turn comparisons round and negate them before anything else, so one bug shows in all
/// those of one signedness.
fn plain_comparison(op: Op) -> Option<Op> {
    match op {
        Op::IcmpEq | Op::IcmpNe => Some(Op::IcmpEq),
        Op::IcmpUlt | Op::IcmpUle | Op::IcmpUgt | Op::IcmpUge => Some(Op::IcmpUlt),
        Op::IcmpSlt | Op::IcmpSle | Op::IcmpSgt | Op::IcmpSge => Some(Op::IcmpSlt),
        _ => None,
    }
}

/// One bug seldom stops at a single width, unless that is a machine's.
fn width_class(width: Width) -> &'static str {
    match width.bits() {
        1 => "i1",
        2..32 => "narrow",
        32 => "i32",
        33..64 => "between",
        64 => "i64",
        bits if bits.is_multiple_of(32) => "wide",
        _ => "wide-odd",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(width: &str, body: &str, choices: &str) -> String {
        let text = format!(
            "define {width} @f({width} %a, {width} %b) {{\n%r = {body}\nret {width} %r\n}}"
        );
        signature(Kind::Mismatch, &text.parse().unwrap(), &choices.parse().unwrap())
    }

    #[test]
    fn a_signature_does_not_change_without_its_version() {
        assert_eq!(
            (VERSION, of("i64", "add i64 %a, 1", "limb=u64").as_str()),
            (1, "1813aa80118ab88a")
        );
    }

    #[test]
    fn literals_names_and_similar_widths_play_no_part() {
        assert_eq!(of("i65", "add i65 %a, 1", ""), of("i200", "add i200 %b, 77", ""));
    }

    #[test]
    fn a_comparison_is_the_same_whichever_way_round() {
        let [below, above, swapped, unsigned] =
            ["slt i1 %a, 0", "sge i1 %a, 0", "slt i1 0, %a", "ult i1 %a, 0"]
                .map(|rest| of("i1", &format!("icmp {rest}"), ""));
        assert!(below == above && below == swapped && below != unsigned);
    }

    #[test]
    fn ops_flags_data_flow_width_classes_and_choices_do() {
        let signatures = [
            of("i64", "add i64 %a, 1", ""),
            of("i64", "sub i64 %a, 1", ""),
            of("i64", "add nsw i64 %a, 1", ""),
            of("i64", "add i64 %a, %a", ""),
            of("i64", "add i64 %a, %b", ""),
            of("i96", "add i96 %a, 1", ""),
            of("i64", "add i64 %a, 1", "limb=u64"),
        ];
        assert_eq!(std::collections::HashSet::from(signatures.clone()).len(), signatures.len());
    }
}
