//! Small changes to a program. One that sits on a compiler's rule often leaves it where the rule is wrong.

use fastrand::Rng;
use limbwise_interp::{Definition, Editor, Family, Flags, Op, Program, Value, ValueId, Width};
use ruint::aliases::U1024;

use super::literals::{ones, power};
use super::short::{Growth, Weights};
use crate::operands::{to_bits, to_value};

impl Weights {
    /// `None` if the change that was drawn does not apply.
    pub fn mutate(&self, program: &Program, rng: &mut Rng) -> Option<Program> {
        let at = rng.choice(0..program.instructions().len())?;
        let (instruction, mut editor) = (&program.instructions()[at], Editor::new(program.clone()));
        let (op, operands, result) =
            (instruction.op(), instruction.operands(), instruction.results()[0]);
        let position = rng.usize(..operands.len());
        let width = program.width(operands[position]);
        let literal = |value: ValueId| match program.definition(value) {
            Definition::Literal(literal) => Some(to_bits(literal)),
            _ => None,
        };
        let earlier =
            program.values().filter(|it| *it < result && literal(*it).is_none()).collect();
        let constants = program.values().filter_map(literal).collect();
        let mut growth = Growth::new(self, rng, &mut editor.builder, earlier, constants);
        match rng.u8(..12) {
            0 | 1 => {
                let to = self.width(rng, |it| it != width && width != Width::BOOL)?;
                editor.retype(width, to, |value| resized(value, to));
            }
            2 | 3 => {
                let is_count = op.family() == Family::Shift && position + 1 == operands.len();
                let new = growth.literal(width, is_count);
                editor.set_operand(at, position, new);
            }
            4 | 5 => {
                editor.set_flags(at, op.flags().iter().filter(|_| rng.bool()).collect::<Flags>())
            }
            6 => {
                let is_near = rng.u8(..4) > 0;
                let is_sibling = |it: Op| {
                    it != op
                        && it.signature() == op.signature()
                        && (!is_near || it.family() == op.family())
                };
                let new = growth.add(self.op(rng, is_sibling)?, operands, instruction.target())?;
                editor.replace(result, new);
            }
            7 => {
                let other = position.checked_sub(1)?;
                editor.set_operand(at, other, operands[position]);
                editor.set_operand(at, position, operands[other]);
            }
            8 => editor.set_results(&[program.results(), &[result]].concat()),
            9 => {
                let shared = growth.variable(width)?;
                editor.set_operand(at, position, shared);
            }
            10 => {
                let spliced = growth.step(self.op(rng, |_| true)?, width)?;
                editor.set_operand(at, position, spliced);
            }
            _ => {
                let position = rng.choice(0..program.parameters().len())?;
                let width = program.width(program.parameters()[position]);
                let [low, high] = [(); 2].map(|()| crate::operands::value(rng, width));
                let attributes = editor.attributes().nth(position)?;
                attributes.noundef = rng.bool();
                attributes.range = (low != high).then(|| Box::new((low, high)));
            }
        }
        Some(editor.finish(&[]).ok()?.0)
    }
}

/// A constant at another width, as a programmer would have written it there.
fn resized(value: &Value, to: Width) -> Value {
    let special = |n: u32| {
        [
            U1024::from(n),
            U1024::from(n - 1),
            power(n - 1),
            ones(n - 1),
            U1024::from(n / 2),
            ones(n / 2),
        ]
    };
    let (bits, from) = (to_bits(value), value.width().bits());
    let place = special(from).iter().position(|it| *it == bits && bits > U1024::ONE);
    let extended = if value.is_negative() { bits | !ones(from) } else { bits };
    to_value(to, place.map_or(extended, |place| special(to.bits())[place]))
}
