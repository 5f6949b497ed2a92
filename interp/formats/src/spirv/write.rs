//! Writes programs as the exported functions of a kernel module.

use std::collections::{BTreeSet, HashMap};

use limbwise_interp::{Definition, Instruction, Op, Program, Syntax, Value, Width};
use spirv::{AddressingModel, Capability, Decoration, LinkageType, MemoryModel, Op as Spirv};

use super::binary::{Section, string_words};
use super::ops::{PLAIN, Recipe};
use super::requirements::{ANY_WIDTH, EXTENSION_NAMES, capabilities_for};
use super::types::literal_words;
use super::{Result, built, unsupported};

const VERSION_1_0: u32 = 0x0001_0000;

/// A binary module that exports each program under its name, with `i1` as `bool` and several results
/// as a struct. It declares `SPV_INTEL_arbitrary_precision_integers` if a width needs that.
///
/// A function gives every value that its program gives, and has undefined behaviour only where the
/// program has. Flags are dropped for that reason: a broken `NoSignedWrap` is worse than poison.
pub fn to_spirv(programs: &[Program]) -> Result<Vec<u8>> {
    let is_native = |op| matches!(op, Op::Smod | Op::Ctpop | Op::Umulh | Op::Smulh);
    let mut writer = Writer::default();
    for program in programs {
        writer.function(&program.expand(|op| op.syntax() != Syntax::Keyword && !is_native(op)))?;
    }
    Ok(writer.finish()?.iter().flat_map(|word| word.to_le_bytes()).collect())
}

#[derive(Default)]
struct Writer {
    last_id: u32,
    capabilities: BTreeSet<Capability>,
    names: Section,
    decorations: Section,
    globals: Section,
    functions: Section,
    /// Types and constants by their instruction, without its result id.
    known: HashMap<(Spirv, Vec<u32>), u32>,
}

impl Writer {
    fn finish(self) -> Result<Vec<u32>> {
        let mut head = Section(vec![spirv::MAGIC_NUMBER, VERSION_1_0, 0, self.last_id + 1, 0]);
        let always = [Capability::Addresses, Capability::Linkage, Capability::Kernel];
        for capability in always.iter().chain(&self.capabilities) {
            head.push(Spirv::Capability, &[*capability as u32])?;
        }
        if self.capabilities.contains(&ANY_WIDTH) {
            head.push(Spirv::Extension, &string_words(EXTENSION_NAMES[0])?)?;
        }
        let model = [AddressingModel::Physical64 as u32, MemoryModel::OpenCL as u32];
        head.push(Spirv::MemoryModel, &model)?;
        Ok([head, self.names, self.decorations, self.globals, self.functions].map(|s| s.0).concat())
    }

    fn function(&mut self, program: &Program) -> Result<()> {
        let result_type = self.start_function(program)?;
        let mut ids = vec![0; program.values().len()];
        for &parameter in program.parameters() {
            let width = program.width(parameter);
            ids[parameter.index()] = self.op(Spirv::FunctionParameter, width, &[])?;
        }
        let label = self.fresh();
        self.functions.push(Spirv::Label, &[label])?;
        for value in program.values() {
            let id = match *program.definition(value) {
                Definition::Parameter(_) => ids[value.index()],
                Definition::Literal(literal) => self.literal(literal)?,
                Definition::Poison | Definition::Undef => {
                    self.constant(Spirv::Undef, program.width(value), &[])?
                }
                Definition::Result { instruction, .. } => {
                    let instruction = &program.instructions()[instruction];
                    let operands = instruction.operands().iter().map(|id| ids[id.index()]);
                    self.instruction(instruction, &operands.collect::<Vec<_>>())?
                }
            };
            ids[value.index()] = id;
            if let Some(name) = program.value_name(value) {
                self.name(id, name)?;
            }
        }
        let results: Vec<_> = program.results().iter().map(|id| ids[id.index()]).collect();
        let result = match results[..] {
            [only] => only,
            _ => self.typed_op(Spirv::CompositeConstruct, result_type, &results)?,
        };
        self.functions.push(Spirv::ReturnValue, &[result])?;
        self.functions.push(Spirv::FunctionEnd, &[])
    }

    /// Writes `OpFunction`, and gives the result type.
    fn start_function(&mut self, program: &Program) -> Result<u32> {
        let results = self.scalar_types(program.result_widths())?;
        let result_type = match results[..] {
            [only] => only,
            _ => self.ty(Spirv::TypeStruct, &results)?,
        };
        let signature =
            [vec![result_type], self.scalar_types(program.parameter_widths())?].concat();
        let function_type = self.ty(Spirv::TypeFunction, &signature)?;
        let id = self.typed_op(Spirv::Function, result_type, &[0, function_type])?;
        self.name(id, program.name())?;
        let (decoration, export) = (Decoration::LinkageAttributes, LinkageType::Export);
        let name = string_words(program.name())?;
        let linkage = [&[id, decoration as u32], &name[..], &[export as u32]].concat();
        self.decorations.push(Spirv::Decorate, &linkage)?;
        Ok(result_type)
    }

    fn instruction(&mut self, instruction: &Instruction, operands: &[u32]) -> Result<u32> {
        let (op, width) = (instruction.op(), instruction.width());
        if let Some(target) = instruction.target() {
            self.convert(op == Op::Sext, operands[0], width, target)
        } else if op == Op::Select {
            self.op(Spirv::Select, width, operands)
        } else if op == Op::Freeze {
            self.op(Spirv::CopyObject, width, operands)
        } else if width == Width::BOOL {
            self.on_bools(op, operands)
        } else {
            self.on_integers(op, width, operands)
        }
    }

    fn on_integers(&mut self, op: Op, width: Width, operands: &[u32]) -> Result<u32> {
        if op == Op::Ctpop {
            self.op(Spirv::BitCount, width, operands)
        } else if let Some(code) = plain(Recipe::Integer(op)).or(plain(Recipe::Counted(op, 1))) {
            self.op(code, width, operands)
        } else if let Some(code) = plain(Recipe::Compare(op)) {
            self.op(code, Width::BOOL, operands)
        } else if let Some(code) = plain(Recipe::Product(op)) {
            let half = self.scalar_type(width)?;
            let halves = self.ty(Spirv::TypeStruct, &[half, half])?;
            let product = self.typed_op(code, halves, operands)?;
            self.op(Spirv::CompositeExtract, width, &[product, 1])
        } else {
            unsupported(format!("writing `{op}`"))
        }
    }

    /// SPIR-V has no arithmetic on `bool`, so that is done in 32 bits.
    fn on_bools(&mut self, op: Op, operands: &[u32]) -> Result<u32> {
        if let Some(code) = plain(Recipe::Logical(op)) {
            return self.op(code, Width::BOOL, operands);
        }
        // No signed division of `i1` is defined but that of 0, so only the order depends on the sign.
        let signed = matches!(op, Op::IcmpSlt | Op::IcmpSle | Op::IcmpSgt | Op::IcmpSge);
        let word = built(Width::new(u32::BITS))?;
        let widened = operands.iter().map(|id| self.convert(signed, *id, Width::BOOL, word));
        let widened = widened.collect::<Result<Vec<_>>>()?;
        let result = self.on_integers(op, word, &widened)?;
        match plain(Recipe::Compare(op)) {
            Some(_) => Ok(result),
            None => self.convert(false, result, word, Width::BOOL),
        }
    }

    fn convert(&mut self, signed: bool, value: u32, from: Width, to: Width) -> Result<u32> {
        if from == Width::BOOL {
            let set = if signed { Value::all_ones(to) } else { Value::from_u64(to, 1) };
            let operands = [value, self.literal(set)?, self.literal(Value::zero(to))?];
            self.op(Spirv::Select, to, &operands)
        } else if to == Width::BOOL {
            let one = self.literal(Value::from_u64(from, 1))?;
            let low_bit = self.op(Spirv::BitwiseAnd, from, &[value, one])?;
            self.op(Spirv::IEqual, to, &[low_bit, one])
        } else {
            self.op(if signed { Spirv::SConvert } else { Spirv::UConvert }, to, &[value])
        }
    }

    fn op(&mut self, op: Spirv, width: Width, operands: &[u32]) -> Result<u32> {
        let ty = self.scalar_type(width)?;
        self.typed_op(op, ty, operands)
    }

    fn typed_op(&mut self, op: Spirv, ty: u32, operands: &[u32]) -> Result<u32> {
        let id = self.fresh();
        self.functions.push(op, &[&[ty, id], operands].concat())?;
        Ok(id)
    }

    fn literal(&mut self, value: Value) -> Result<u32> {
        match value.width() {
            Width::BOOL if value.is_zero() => self.constant(Spirv::ConstantFalse, Width::BOOL, &[]),
            Width::BOOL => self.constant(Spirv::ConstantTrue, Width::BOOL, &[]),
            width => self.constant(Spirv::Constant, width, &literal_words(value)),
        }
    }

    fn constant(&mut self, op: Spirv, width: Width, words: &[u32]) -> Result<u32> {
        let ty = self.scalar_type(width)?;
        self.global(op, &[ty], words)
    }

    fn scalar_types(&mut self, widths: impl Iterator<Item = Width>) -> Result<Vec<u32>> {
        widths.map(|width| self.scalar_type(width)).collect()
    }

    fn scalar_type(&mut self, width: Width) -> Result<u32> {
        if width == Width::BOOL {
            return self.ty(Spirv::TypeBool, &[]);
        }
        self.capabilities.extend(capabilities_for(width.bits()).first());
        self.ty(Spirv::TypeInt, &[width.bits(), 0])
    }

    fn ty(&mut self, op: Spirv, operands: &[u32]) -> Result<u32> {
        self.global(op, &[], operands)
    }

    /// Declares a type or a constant once, with these operands before and after its id.
    fn global(&mut self, op: Spirv, before: &[u32], after: &[u32]) -> Result<u32> {
        let key = (op, [before, after].concat());
        if let Some(id) = self.known.get(&key) {
            return Ok(*id);
        }
        let id = self.fresh();
        self.globals.push(op, &[before, &[id], after].concat())?;
        self.known.insert(key, id);
        Ok(id)
    }

    fn name(&mut self, id: u32, name: &str) -> Result<()> {
        self.names.push(Spirv::Name, &[vec![id], string_words(name)?].concat())
    }

    fn fresh(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }
}

fn plain(recipe: Recipe) -> Option<Spirv> {
    PLAIN.iter().find(|(_, known)| *known == recipe).map(|(op, _)| *op)
}
