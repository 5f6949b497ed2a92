//! Reduces a function that a subject reshaped, by editing the program that it came from.

use arbitrary::Unstructured;
use limbwise_interp::Program;

use super::edits::{self, Edit};
use super::{FRESH_ROWS, Reducer, Step, Stop};
use crate::trial::Trial;
use crate::{FORM, Job, Kind, Variant, generate_inputs};

const PASSES: [fn(&Trial) -> Vec<Edit>; 7] = [
    edits::no_ops,
    edits::fewer_results,
    edits::shallower,
    edits::fewer_ops,
    edits::narrower,
    edits::simpler_operands,
    edits::smaller_literals,
];

impl Reducer<'_> {
    /// Ends with the plain program if that fails too, and otherwise with an origin.
    pub(super) fn reduce_reshaped(&mut self) -> Step {
        let mut before = None;
        while before.replace(self.steps) != Some(self.steps) {
            let Some((plain, seed)) = self.best.origin.as_deref().cloned() else { break };
            if self.try_plain(&plain)? {
                break;
            }
            let mut variant = self.best.variant.clone();
            // The axis lists the simpler forms first.
            let own = self.best.variant.get(FORM).unwrap_or_default().to_owned();
            for form in self.subject.description().axes.values(FORM).take_while(|form| *form != own)
            {
                variant.set(FORM, form);
                if self.try_origin(plain.clone(), seed, &variant)? {
                    break;
                }
            }
            for byte in 0..8 {
                let seed = self.best.origin.as_ref().map_or(seed, |it| it.1);
                self.try_origin(
                    plain.clone(),
                    seed & !(0xff << (8 * byte)),
                    &self.best.variant.clone(),
                )?;
            }
            PASSES.into_iter().try_for_each(|propose| self.edit_origin(propose))?;
            // Without its unusual choices, the plain program may fail too.
            self.drop_choices()?;
        }
        self.try_chosen_ops_alone()
    }

    /// The op at fault may be one that the seed chose, such as that which combines a loop's results.
    /// The failure needs those, or the seed would be zero by now. The form's other ops may have another bug.
    fn try_chosen_ops_alone(&mut self) -> Step {
        let Trial { program, variant, origin: Some(origin), .. } = self.best.clone() else {
            return Ok(());
        };
        let unseeded = self.subject.reshape(&origin.0, &variant, &mut Unstructured::new(&[]), 0);
        let Some((unseeded, _)) = unseeded else { return Ok(()) };
        for instruction in program.instructions() {
            let (op, width) = (instruction.op(), instruction.width());
            let is_chosen =
                unseeded.instructions().iter().all(|it| (it.op(), it.width()) != (op, width));
            if is_chosen
                && let Ok(alone) =
                    Program::of_op(op, instruction.flags(), width, instruction.target())
                && self.try_plain(&alone)?
            {
                break;
            }
        }
        Ok(())
    }

    fn try_plain(&mut self, program: &Program) -> Step<bool> {
        let mut variant = self.best.variant.clone();
        variant.retain(|key, _| key != FORM);
        self.try_afresh(program, &self.subject.complete_variant(&variant), None)
    }

    fn edit_origin(&mut self, propose: fn(&Trial) -> Vec<Edit>) -> Step {
        let mut next = 0;
        while let Some((plain, seed)) = self.best.origin.as_deref() {
            let inputs = generate_inputs(plain, 1, 0);
            let plain = Trial::failed(
                Job::new(plain, &inputs, &self.best.variant),
                Kind::Mismatch,
                String::new(),
            );
            let Some(edit) = propose(&plain).into_iter().nth(next) else { break };
            match edit.apply(&plain) {
                Some((edited, _))
                    if self.try_origin(edited.clone(), *seed, &self.best.variant.clone())? => {}
                _ => next += 1,
            }
        }
        Ok(())
    }

    fn try_origin(&mut self, plain: Program, seed: u64, variant: &Variant) -> Step<bool> {
        match self.subject.reshape(&plain, variant, &mut Unstructured::new(&[]), seed) {
            Some((program, _)) if text(&program) != text(&self.best.program) => {
                self.try_afresh(&program, variant, Some((plain, seed)))
            }
            _ => Ok(false),
        }
    }

    /// Tries a function on inputs of its own, since the last one's do not fit it.
    fn try_afresh(
        &mut self,
        program: &Program,
        variant: &Variant,
        origin: Option<(Program, u64)>,
    ) -> Step<bool> {
        let inputs = &generate_inputs(program, FRESH_ROWS, 0);
        let Some(mut trial) = self.run_once(Job { program, inputs, variant })? else {
            return Ok(false);
        };
        if trial.kind().is_none() {
            let refuted = Trial::refute(self.subject, trial.job(), &trial.answer, 0);
            trial = refuted.map_err(Stop::Subject)?.unwrap_or(trial);
        }
        self.accept(Trial { origin: origin.map(Box::new), ..trial })
    }
}

/// What a subject that takes text is given.
pub(super) fn text(program: &Program) -> String {
    program.written().map_or_else(|| program.to_string(), |written| written.text())
}
