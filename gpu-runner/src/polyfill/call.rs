//! Runs the shader that calls a user's function, on rows of words.

use limbwise_fuzz::{Answer, Kind, SubjectError};
use limbwise_lower::{Kernel, Shader};

use crate::dispatch::Dispatch;
use crate::execute;
use crate::supervisor::{Cost, Supervisor};

const UNWRITTEN: u32 = 0xdead_beef;

/// The rows of outputs, or the answer that stands in their place. The shader is compiled only once.
pub fn run(
    supervisor: &mut Supervisor,
    shader: &Shader,
    inputs: &[u32],
    rows: usize,
    output_words: usize,
) -> Result<Result<Vec<u32>, Answer>, SubjectError> {
    let (padded, last) = (rows.next_multiple_of(64), &inputs[inputs.len() - inputs.len() / rows..]);
    // A binding may not be empty.
    let words =
        [inputs, &last.repeat(padded - rows), if inputs.is_empty() { &[0] } else { &[] }].concat();
    let input = Vec::from_iter(words.iter().map(|word| word.to_le_bytes())).into_flattened();
    let prefill = UNWRITTEN.to_le_bytes().repeat(padded * output_words);
    let dispatch = Dispatch {
        may_reuse: true,
        ..Dispatch::new(shader.clone().into(), input, prefill, Kernel::workgroups(rows))
    };
    Ok(match supervisor.run(&dispatch, Cost::of_foreign(shader)) {
        // One word may be the pattern by chance.
        Ok(bytes) if output_words > 1 && dispatch.has_unwritten_row(&bytes) => {
            Err(Answer::Failed(Kind::Crash, "the shader ended without writing its output".into()))
        }
        Ok(bytes) => Ok(bytes.as_chunks().0[..rows * output_words]
            .iter()
            .copied()
            .map(u32::from_le_bytes)
            .collect()),
        Err(fault) => Err(execute::answer(Err(fault))?),
    })
}
