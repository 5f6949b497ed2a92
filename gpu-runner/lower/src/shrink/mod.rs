//! Reduces a failing shader. A candidate need not mean what the original does: the simulator says what it means.

mod describe;
mod edits;
#[cfg(test)]
mod tests;
mod tidy;

use std::collections::{HashMap, HashSet};

use limbwise_fuzz::Results;
use limbwise_interp::{Batch, Value, Width};

use self::edits::Edit;
use crate::axes::{Limb, Zero};
use crate::ir::{self, Expression, Id, Module, Statement, Ty};
use crate::layout::Layout;
use crate::{Kernel, Language, translate};

/// Effort is counted in statements compiled and not by the clock, so that a reduction repeats exactly.
const BUDGET: usize = 60_000;
const COST_OF_A_RUN: usize = 100;

/// A shader with buffers of its own, which hold one value to an element.
#[derive(Clone, Debug)]
pub struct Shrunk {
    /// The shader.
    pub kernel: Kernel,
    /// Its rows.
    pub inputs: Batch,
    /// What the simulator gives for them.
    pub expected: Results,
    draft: Draft,
    /// For each definition, by function, its last value in each row.
    values: HashMap<(usize, Id), Vec<u64>>,
}

/// A module whose buffers are indexed within the row.
#[derive(Clone, Debug)]
struct Draft {
    module: Module,
    /// For each input, its value in each row.
    columns: Vec<Vec<u64>>,
    rows: usize,
    /// How many inputs and outputs a computed index may reach.
    reach: [usize; 2],
}

impl Kernel {
    /// The smallest shader found for which `fails` holds, or `None` if it holds for none.
    #[doc(hidden)]
    pub fn shrink<E>(
        &self,
        inputs: &Batch,
        mut fails: impl FnMut(&Shrunk) -> Result<bool, E>,
    ) -> Result<Option<Shrunk>, E> {
        // An edit must not bring in a division that only WGSL defines, or it may end at another bug.
        let total_division = self.needs_wgsl_division(inputs);
        let (mut spent, mut tried) = (0, HashSet::new());
        let mut attempt = |draft: Draft, spent: &mut usize| {
            let Some(candidate) = draft.finish(self, total_division) else { return Ok(None) };
            let wgsl = candidate.kernel.wgsl();
            if !tried.insert((wgsl.clone(), candidate.inputs.clone())) {
                return Ok(None);
            }
            *spent += COST_OF_A_RUN + candidate.kernel.size().min(BUDGET / 100);
            Ok((translate(&wgsl, Language::Spirv).is_ok() && fails(&candidate)?)
                .then_some(candidate))
        };
        let Some(mut best) = attempt(Draft::new(self, inputs), &mut spent)? else {
            return Ok(None);
        };
        let mut before = usize::MAX;
        while std::mem::replace(&mut before, best.draft.weight()) > before {
            for propose in edits::PASSES {
                let (mut edits, mut next) = (propose(&best.draft), 0);
                while let Some(edit) = edits.get(next).filter(|_| spent < BUDGET) {
                    let lighter =
                        Edit::apply(edit, &best).filter(|it| it.weight() < best.draft.weight());
                    match lighter.map(|draft| attempt(draft, &mut spent)).transpose()?.flatten() {
                        Some(smaller) => (edits, best) = (propose(&smaller.draft), smaller),
                        None => next += 1,
                    }
                }
            }
        }
        Ok(Some(best))
    }
}

impl Shrunk {
    /// Whether a device's results differ from the simulator's.
    pub fn is_wrong(&self, actual: &Results) -> bool {
        actual.values() != self.expected.values()
    }

    /// The same shader with a value for each variable that relies on starting at zero, if it has any.
    pub fn with_explicit_zeros(&self) -> Option<Kernel> {
        let mut kernel = self.kernel.clone();
        kernel.lowering.zero = Zero::Explicit;
        let body = |kernel: &Kernel| Some(kernel.wgsl().split_once('\n')?.1.to_owned());
        (matches!(kernel.shader(), crate::Shader::Wgsl(_)) && body(&kernel) != body(&self.kernel))
            .then_some(kernel)
    }
}

impl Draft {
    fn new(kernel: &Kernel, inputs: &Batch) -> Self {
        let (rows, mut module) = (kernel.input_rows(inputs), kernel.module.clone());
        let reach = [&kernel.inputs, &kernel.outputs].map(|layout| layout.stride() as usize);
        let columns = (0..reach[0]).map(|at| rows.iter().map(|row| row[at]).collect()).collect();
        // With the first row's indices, every row's are within the row.
        let entry = module.functions.last_mut().expect("a module has an entry point");
        if let Some(at) =
            entry.body.iter().position(|it| matches!(it, Statement::Let(_, Expression::Row)))
        {
            let row = entry.body.remove(at).defined()[0];
            entry.scalars[row.0 as usize].constant = Some(0);
        }
        Self { module, columns, rows: rows.len(), reach }.tidied()
    }

    /// `None` unless the simulator takes it.
    fn finish(self, original: &Kernel, total_division: bool) -> Option<Shrunk> {
        let (module, columns, outputs) = self.with_rows()?;
        let (mut whole, width) = (original.lowering, Width::new(module.element.bits()).ok()?);
        whole.limb = if module.element == Ty::U64 { Limb::U64 } else { Limb::U32 };
        let layout = |len| Layout::new(std::iter::repeat_n(width, len), whole);
        let kernel = Kernel {
            module,
            lowering: original.lowering,
            inputs: layout(columns.len()),
            outputs: layout(outputs),
        };
        let row = |row: usize| {
            Vec::from_iter(columns.iter().map(|at| Value::from_u64(width, self.columns[*at][row])))
        };
        let inputs =
            Batch::of_rows(std::iter::repeat_n(width, columns.len()), (0..self.rows).map(row));
        let expected = kernel.simulate_with(&inputs, total_division, |_, _, _| {}).ok()?;
        let mut values = HashMap::new();
        for row in 0..self.rows {
            let record = |function, id, bits| {
                values.entry((function, id)).or_insert_with(|| vec![0; self.rows])[row] = bits
            };
            kernel.simulate_with(&inputs.select([row]), total_division, record).ok()?;
        }
        Some(Shrunk { kernel, inputs, expected, draft: self, values })
    }

    /// Every step makes this less, so the reduction ends.
    fn weight(&self) -> usize {
        self.block_weight(self.module.functions.len() - 1)
    }

    fn block_weight(&self, position: usize) -> usize {
        let function = &self.module.functions[position];
        let operand =
            |id: &Id| function.scalar(*id).constant.map_or(3, |bits| bits.min(2) as usize);
        let own = |statement: &Statement| match statement {
            Statement::Let(_, Expression::Load(ir::Place::Input(_))) => 4,
            Statement::Note(_) => 1,
            Statement::Let(_, Expression::Cast(_)) => 2,
            Statement::Let(_, Expression::Binary(ir::Binary::Add, ..)) => 30,
            Statement::Declare(id, _) => {
                40 + function.variable(*id).len.map_or(0, |len| 4 * len as usize)
            }
            Statement::Loop(repeat) => {
                100 + repeat.max_trips as usize + usize::from(repeat.descending)
            }
            Statement::Call(call) => 400 + self.block_weight(self.module.position(&call.callee)),
            _ => 32,
        };
        let operands = |statement: &Statement| match statement {
            Statement::Let(_, Expression::Load(ir::Place::Input(index)))
                if let Some(column) = function.scalar(*index).constant =>
            {
                self.columns
                    .get(column as usize)
                    .map_or(0, |values| class(self.module.element, values[0]).min(3))
            }
            Statement::Let(_, Expression::Load(ir::Place::Input(_))) => 6,
            _ => statement.operands().iter().map(operand).sum(),
        };
        let names = |statement: &Statement| {
            statement.defined().iter().filter(|id| function.scalar(**id).name.is_some()).count()
        };
        ir::statements(&function.body).map(|it| own(it) + operands(it) + names(it)).sum()
    }
}

/// 0 or 1 for that value, 2 for all ones, 3 for the top bit alone, and else 4.
fn class(ty: Ty, bits: u64) -> usize {
    [0, 1, ty.mask(), 1 << (ty.bits() - 1)].iter().position(|it| *it == bits).unwrap_or(4)
}
