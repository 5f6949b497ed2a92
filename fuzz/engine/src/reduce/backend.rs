//! Steps for a code generator, in which one wrong instruction shows through every op that is lowered to it.

use limbwise_interp::{Batch, Program, Syntax, Value};
use ruint::aliases::U1024;

use super::{Reducer, Step, Stop, probes};
use crate::operands::to_bits;
use crate::{Answer, Job};

impl Reducer<'_> {
    /// Whether the program has changed.
    pub(super) fn try_lower_level_ops(&mut self) -> Step<bool> {
        let about = self.subject.description();
        if !about.takes_text || about.is_read_back || !self.can_add_rows() {
            return Ok(false);
        }
        // The compiler was given this expansion, of which a part may be enough.
        let expanded = self.best.program.expand(|op| op.syntax() == Syntax::Limbwise);
        Ok(self.try_program(&expanded, &self.best.inputs.clone())? || self.try_probes_apart()?)
    }

    /// One op can send a whole function to another selector, so each probe is a function of its own.
    /// It must be off by the same amount on every row, or an op that is always wrong would hide other bugs.
    fn try_probes_apart(&mut self) -> Step<bool> {
        let best = self.best.clone();
        let Some(wanted) = errors(&best.program, &best.inputs, &best.answer) else {
            return Ok(false);
        };
        let mut probes = probes::probes(&best);
        probes.retain(|(probe, _)| probe.result_widths().eq(best.program.result_widths()));
        let variant = &best.variant;
        let jobs =
            Vec::from_iter(probes.iter().map(|(program, inputs)| Job { program, inputs, variant }));
        let answers = self.subject.run_batch(&jobs).map_err(Stop::Subject)?;
        for ((program, inputs), answer) in probes.iter().zip(answers) {
            if errors(program, inputs, &answer).as_ref() == Some(&wanted)
                && self.try_program(program, inputs)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// How far the first result is from the right one in each row, in either direction.
fn errors(program: &Program, inputs: &Batch, answer: &Answer) -> Option<Vec<U1024>> {
    let Answer::Results(results) = answer else { return None };
    let expected = program.eval_batch(inputs).ok()?;
    let error = |row| {
        let right = expected.get(row, 0).value()?;
        let mask = to_bits(&Value::all_ones(right.width()));
        let difference = to_bits(&results.values().get(row, 0)).wrapping_sub(to_bits(&right));
        Some((difference & mask).min(difference.wrapping_neg() & mask))
    };
    (0..inputs.rows()).map(error).collect()
}
