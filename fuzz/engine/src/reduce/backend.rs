//! Steps for a code generator, in which one wrong instruction shows through every op that is lowered to it.

use limbwise_interp::{Op, Program, Value};
use ruint::aliases::U1024;

use super::{Reducer, Step, probes};
use crate::Answer;
use crate::operands::to_bits;
use crate::trial::Trial;

impl Reducer<'_> {
    /// Whether the program has changed.
    pub(super) fn try_lower_level_ops(&mut self) -> Step<bool> {
        if !self.is_code_generator() || !self.can_add_rows() {
            return Ok(false);
        }
        let before = self.steps;
        // The compiler was given this expansion, of which a part may be enough.
        let expanded = self.best.program.expand(Op::is_lacking_in_llvm);
        self.try_program(&expanded, &self.best.inputs.clone())?;
        if self.steps == before {
            // An overflow flag may be wrong because its sum is.
            self.return_first_wrong_value()?;
        }
        Ok(self.steps > before || self.try_probes_apart()?)
    }

    /// Whether [`Self::try_probes_apart`] has the better evidence for this probe. A wrong `i1` is always off by one.
    pub(super) fn is_probed_apart(&self, probe: &Program) -> bool {
        self.is_code_generator()
            && probe.result_widths().eq(self.best.program.result_widths())
            && probe.result_widths().all(|width| width.bits() > 1)
    }

    fn is_code_generator(&self) -> bool {
        let about = self.subject.description();
        about.takes_text && !about.is_read_back
    }

    /// One op can send a whole function to another selector, so each probe is a function of its own.
    /// It must be off by the same amount on every row, or an op that is always wrong would hide other bugs.
    fn try_probes_apart(&mut self) -> Step<bool> {
        let Some(wanted) = errors(&self.best) else { return Ok(false) };
        for (probe, inputs) in probes::probes(&self.best) {
            if self.is_probed_apart(&probe)
                && let Some(trial) = self.observe(&probe, &inputs)?
                && errors(&trial).as_ref() == Some(&wanted)
                && self.accept(trial)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The first result less the right one, for each row. `None` unless each is a wrong value.
fn errors(trial: &Trial) -> Option<Vec<U1024>> {
    let Answer::Results(results) = &trial.answer else { return None };
    let error = |row| {
        let right = trial.expected.get(row, 0).value()?;
        let given = Value::from_words(right.width(), results.words(row, 0).ok()?);
        let mask = to_bits(&Value::all_ones(right.width()));
        (given != right).then(|| to_bits(&given).wrapping_sub(to_bits(&right)) & mask)
    };
    (0..trial.inputs.rows()).map(error).collect()
}
