use limbwise_fuzz::{Attachment, Job, Results};
use limbwise_interp::{Batch, Program, Value};

use crate::axes::{Emit, Guards};
use crate::ir::execute::Machine;
use crate::ir::scalar::Rules;
use crate::ir::{Id, Module};
use crate::layout::Layout;
use crate::{Error, Lowering, program, write};

pub(crate) const WORKGROUP_SIZE: u32 = 64;

/// Mesa 22's llvmpipe silently leaves every loop once a shader has made 65,535 passes.
pub(crate) const LOOP_BUDGET: u64 = 65_000;

/// A program as a compute shader, with the layout of its buffers.
///
/// The entry point is `main`, and each invocation computes one row. In group 0, binding 0 is the
/// read-only storage buffer of inputs and binding 1 the storage buffer of outputs.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub(crate) module: Module,
    pub(crate) lowering: Lowering,
    pub(crate) inputs: Layout,
    pub(crate) outputs: Layout,
}

/// What is handed to a device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shader {
    /// WGSL text, for naga to translate.
    Wgsl(String),
    /// SPIR-V words, to be passed through.
    Spirv(Vec<u32>),
}

impl Shader {
    /// The shader as a file holds it.
    pub fn into_bytes(self) -> Vec<u8> {
        match self {
            Self::Wgsl(text) => text.into_bytes(),
            Self::Spirv(words) => words.into_iter().flat_map(u32::to_le_bytes).collect(),
        }
    }
}

/// Lowers a program. The code is total: any input, even one for which the program has no value,
/// ends quickly and does nothing that a shader language leaves undefined.
pub fn lower(program: &Program, lowering: Lowering) -> Result<Kernel, Error> {
    let inputs = Layout::new(program.parameter_widths(), lowering);
    let outputs = Layout::new(program.result_widths(), lowering);
    let mut module = program::lower(program, lowering, &inputs, &outputs)?;
    module.restyle(lowering.style);
    if module.loop_cost() > LOOP_BUDGET {
        return Err(Error::LoopBudget);
    }
    Ok(Kernel { module, lowering, inputs, outputs })
}

impl Kernel {
    /// How the program was lowered.
    pub fn lowering(&self) -> Lowering {
        self.lowering
    }

    /// The shader in the language of the lowering's `emit` axis.
    pub fn shader(&self) -> Shader {
        match self.lowering.emit {
            Emit::Wgsl => Shader::Wgsl(self.wgsl()),
            Emit::Spirv => Shader::Spirv(write::spirv(&self.module, self.lowering.style)),
        }
    }

    /// The shader as readable WGSL. WGSL has no native carries, so functions stand in for them.
    pub fn wgsl(&self) -> String {
        // A server knows a shader by its hash, so an axis that came later is named only if it changes the text.
        let axes = [",zero=implicit", ",style=plain", ",optimise=none"]
            .iter()
            .fold(self.lowering.to_string(), |axes, default| axes.replace(default, ""));
        format!(
            "// lowering: {axes}\n{}",
            write::wgsl(&self.module, self.lowering.zero, self.lowering.style)
        )
    }

    /// The files that show what was run.
    pub fn attachments(&self) -> Vec<Attachment> {
        vec![Attachment::new("shader.wgsl", self.wgsl().into_bytes())]
    }

    /// The number of statements after inlining, a measure of the time to compile.
    #[doc(hidden)]
    pub fn size(&self) -> usize {
        self.module.size()
    }

    /// Whether each function keeps to the 8,192 bytes of variables that WGSL guarantees. An adapter
    /// that cannot build a larger shader is not at fault.
    #[doc(hidden)]
    pub fn is_portable(&self) -> bool {
        self.module.variable_bytes() <= 8192
    }

    /// A bound on the loop passes of one invocation.
    #[doc(hidden)]
    pub fn loop_cost(&self) -> u64 {
        self.module.loop_cost()
    }

    /// A bound on the statements that one invocation executes.
    #[doc(hidden)]
    pub fn steps(&self) -> u64 {
        self.module.steps()
    }

    /// The workgroups to dispatch for this many rows.
    pub fn workgroups(rows: usize) -> u32 {
        rows.div_ceil(WORKGROUP_SIZE as usize) as u32
    }

    /// The input buffer. The last row is repeated to fill the last workgroup.
    ///
    /// # Panics
    /// If `inputs` does not have the types of the program's parameters.
    pub fn pack(&self, inputs: &Batch) -> Vec<u8> {
        let rows = (0..padded(inputs.rows())).map(|row| row.min(inputs.rows() - 1));
        let mut elements = self.inputs.pack(inputs, rows);
        // A binding may not be empty.
        elements.resize(elements.len().max(1), 0);
        self.bytes(elements)
    }

    /// The elements of each row of the input buffer.
    ///
    /// # Panics
    /// If `inputs` does not have the types of the program's parameters.
    #[doc(hidden)]
    pub fn input_rows(&self, inputs: &Batch) -> Vec<Vec<u64>> {
        (0..inputs.rows()).map(|row| self.inputs.pack(inputs, row..row + 1)).collect()
    }

    /// The elements that the interpreter expects in each row of the output buffer, with `None` for
    /// the limbs of a result that has no value. It is `None` if the job's inputs do not fit.
    #[doc(hidden)]
    pub fn expected(&self, job: Job<'_>) -> Option<Vec<Vec<Option<u64>>>> {
        let outcomes = job.program.eval_batch(job.inputs).ok()?;
        let limbs = |row, (column, width)| {
            let words = outcomes.words(row, column);
            let value = Batch::of_row(&[Value::from_words(width, words.unwrap_or_default())]);
            let limbs = Layout::new(value.widths(), self.lowering).pack(&value, 0..1);
            limbs.into_iter().map(move |limb| words.map(|_| limb))
        };
        let row = |row| {
            job.program.result_widths().enumerate().flat_map(|result| limbs(row, result)).collect()
        };
        Some((0..outcomes.rows()).map(row).collect())
    }

    /// The output buffer before a run: a pattern, so that a shader that never ran cannot pass.
    pub fn prefill(&self, rows: usize) -> Vec<u8> {
        self.bytes(self.pattern(padded(rows)))
    }

    /// Reads the first `rows` rows of the output buffer.
    pub fn unpack(&self, buffer: &[u8], rows: usize) -> Results {
        let element =
            |bytes: &[u8]| bytes.iter().rfold(0, |high, byte| high << 8 | u64::from(*byte));
        let elements: Vec<_> = buffer.chunks_exact(self.element_size()).map(element).collect();
        self.outputs.unpack(&elements, rows)
    }

    /// Runs the limb IR on the host. An error is a bug in the lowering.
    ///
    /// # Panics
    /// If `inputs` does not have the types of the program's parameters.
    pub fn simulate(&self, inputs: &Batch) -> Result<Results, Error> {
        self.simulate_with(inputs, self.lowering.guards == Guards::Wgsl, |_, _, _| {})
    }

    /// Whether these inputs reach a division that only WGSL's own rule defines.
    ///
    /// # Panics
    /// If `inputs` does not have the types of the program's parameters.
    #[doc(hidden)]
    pub fn needs_wgsl_division(&self, inputs: &Batch) -> bool {
        self.simulate_with(inputs, false, |_, _, _| {}).is_err() && self.simulate(inputs).is_ok()
    }

    /// `listener` is told the function, the scalar and the value of each definition.
    pub(crate) fn simulate_with(
        &self,
        inputs: &Batch,
        total_division: bool,
        listener: impl FnMut(usize, Id, u64),
    ) -> Result<Results, Error> {
        let rules = Rules { negative_remainder: self.lowering.emit == Emit::Wgsl, total_division };
        let packed = self.inputs.pack(inputs, 0..inputs.rows());
        let mut outputs = self.pattern(inputs.rows());
        let mut machine = Machine::new(&self.module, rules, &packed, &mut outputs, listener);
        let run = self
            .module
            .check_scopes()
            .and_then(|()| (0..inputs.rows()).try_for_each(|row| machine.invoke(row)));
        let run = run.and(
            machine
                .written
                .iter()
                .all(|it| *it)
                .then_some(())
                .ok_or("an output that is never written"),
        );
        drop(machine);
        run.map_err(|cause| Error::Undefined(cause.to_owned()))?;
        Ok(self.outputs.unpack(&outputs, inputs.rows()))
    }

    /// Every element differs from its neighbours, and has its top bit set so that it is no valid
    /// top limb of a narrower value.
    fn pattern(&self, rows: usize) -> Vec<u64> {
        let element = |index: u64| 0xdead_beef_dead_0000 | index & 0xffff;
        let indices = 0..rows as u64 * u64::from(self.outputs.stride());
        indices.map(|index| element(index) & self.module.element.mask()).collect()
    }

    fn bytes(&self, elements: Vec<u64>) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(elements.len() * self.element_size());
        for element in elements {
            bytes.extend_from_slice(&element.to_le_bytes()[..self.element_size()]);
        }
        bytes
    }

    /// The bytes in an element of either buffer.
    #[doc(hidden)]
    pub fn element_size(&self) -> usize {
        self.module.element.bits() as usize / 8
    }
}

fn padded(rows: usize) -> usize {
    rows.next_multiple_of(WORKGROUP_SIZE as usize)
}
