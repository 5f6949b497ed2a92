use std::collections::HashMap;

use limbwise_interp::{Definition, Program, ValueId};
use sha2::{Digest, Sha256};

use crate::Kind;
use crate::shape::live_instructions;

/// Changes whenever the same failure would get another signature.
const VERSION: u32 = 0;

/// Hashes the kind with the ops, types and data flow behind `results`. Names, the values of
/// literals, the inputs and the subject play no part.
pub(crate) fn signature(kind: Kind, program: &Program, results: &[ValueId]) -> String {
    let mut numbers = HashMap::new();
    let mut describe = |value: &ValueId| match program.definition(*value) {
        Definition::Parameter(_) | Definition::Result { .. } => {
            let next = numbers.len();
            format!(" {} %{}", program.width(*value), numbers.entry(*value).or_insert(next))
        }
        _ => format!(" {} constant", program.width(*value)),
    };
    let mut shape = format!("{VERSION} {kind}\n");
    for instruction in live_instructions(program, results) {
        shape.push_str(instruction.op().name());
        shape.extend(instruction.operands().iter().chain(instruction.results()).map(&mut describe));
        shape.push('\n');
    }
    shape.extend(results.iter().map(describe));
    Sha256::digest(shape)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
