//! Reads a user's SPIR-V, and gives one of its functions an entry point that calls it.

mod caller;

use std::collections::{HashMap, HashSet};

use naga::{Scalar, ScalarKind};
use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, Op, StorageClass, Word};

use super::shape::{Parameter, Shape, Signature};
use super::{Callable, Code, Library, Loops, PolyfillError};
use crate::blame::foreign::complaint;

#[derive(Debug)]
pub struct Module {
    module: dr::Module,
    /// The types, constants and variables.
    globals: HashMap<Word, Instruction>,
    /// The function that initialises the variables.
    prelude: Option<Word>,
}

pub fn read(path: &str, bytes: &[u8], main_is_prelude: bool) -> Result<Library, PolyfillError> {
    let invalid = |why: String| PolyfillError::Other(format!("it is not valid SPIR-V: {why}"));
    let mut module = dr::load_bytes(bytes).map_err(|error| invalid(error.to_string()))?;
    let is_debug_set =
        |it: &Instruction| it.operands[0].unwrap_literal_string().starts_with("NonSemantic.");
    let debug_sets = Vec::from_iter(
        module.ext_inst_imports.extract_if(.., |it| is_debug_set(it)).filter_map(|it| it.result_id),
    );
    for block in module.functions.iter_mut().flat_map(|it| &mut it.blocks) {
        block
            .instructions
            .retain(|it| it.class.opcode != Op::ExtInst || !debug_sets.contains(&id(it, 0)));
    }
    let globals = module
        .types_global_values
        .iter()
        .filter_map(|it| Some((it.result_id?, it.clone())))
        .collect();
    let prelude = module.entry_points.first().filter(|_| main_is_prelude).map(|it| id(it, 1));
    let mut module = Module { module, globals, prelude };
    module.prelude = prelude.filter(|prelude| module.unset_variable(*prelude).is_none());

    let needs_int64 =
        module.module.capabilities.iter().any(|it| it.operands == [Capability::Int64.into()]);
    let functions = Vec::from_iter(
        (0..module.module.functions.len()).filter_map(|index| module.callable(path, index)),
    );
    // What is left of the module must be valid for Vulkan, which the whole need not be.
    let first = functions.iter().find_map(|it| Some((it.index, it.signature.as_ref().ok()?)));
    let shader = first.map(|(index, signature)| {
        limbwise_lower::Shader::Spirv(module.caller(index, signature, Loops::Trusted))
    });
    if let Some(why) = shader.as_ref().and_then(complaint) {
        return Err(invalid(why));
    }
    Ok(Library { code: Code::Spirv(Box::new(module)), functions, needs_int64 })
}

fn id(instruction: &Instruction, operand: usize) -> Word {
    instruction.operands.get(operand).and_then(Operand::id_ref_any).unwrap_or_default()
}

fn literal(instruction: &Instruction, operand: usize) -> Option<u32> {
    if let Operand::LiteralBit32(number) = instruction.operands.get(operand)? {
        Some(*number)
    } else {
        None
    }
}

fn text(instruction: &Instruction) -> Option<String> {
    if let Operand::LiteralString(text) = instruction.operands.last()? {
        Some(text.clone())
    } else {
        None
    }
}

/// Whether a function does anything with a pointer but load through it.
fn may_write(function: &dr::Function, pointer: Option<Word>) -> bool {
    let mut uses = function
        .all_inst_iter()
        .filter(|it| it.operands.iter().any(|operand| operand.id_ref_any() == pointer));
    uses.any(|it| match it.class.opcode {
        Op::AccessChain | Op::InBoundsAccessChain => may_write(function, it.result_id),
        opcode => opcode != Op::Load,
    })
}

impl Module {
    fn name(&self, of: Word, member: Option<u32>) -> Option<String> {
        self.module
            .debug_names
            .iter()
            .find(|it| id(it, 0) == of && literal(it, 1) == member)
            .and_then(text)
    }

    /// `None` for an entry point, or a function without a name or a body.
    fn callable(&self, path: &str, index: usize) -> Option<Callable> {
        let function = &self.module.functions[index];
        let own = function
            .def_id()
            .filter(|own| self.module.entry_points.iter().all(|it| id(it, 1) != *own))?;
        // glslang adds the parameters' types to a name, and rust-gpu its path.
        let name = self.name(own, None)?.split('(').next()?.rsplit("::").next()?.to_owned();
        let line = function
            .blocks
            .first()?
            .instructions
            .iter()
            .find(|it| it.class.opcode == Op::Line)
            .and_then(|line| {
                let file = self
                    .module
                    .debug_string_source
                    .iter()
                    .find(|it| it.result_id == Some(id(line, 0)));
                Some(format!("{}:{}", text(file?)?, literal(line, 1)?))
            });
        let signature = match self.unset_variable(own) {
            Some(variable) => Err(format!(
                "it uses `{}`, which Limbwise cannot supply",
                self.name(variable, None).unwrap_or_default()
            )),
            None => self.signature(function),
        };
        Some(Callable { name, place: line.unwrap_or(path.to_owned()), signature, index })
    }

    fn unset_variable(&self, function: Word) -> Option<Word> {
        let set = self.used(self.prelude);
        let is_own = |it: &Instruction, own: &Word| {
            it.operands[0] == StorageClass::Private.into()
                && (it.operands.len() > 1 || set.contains(own))
        };
        let is_unset = |own: &&Word| {
            self.globals
                .get(own)
                .is_some_and(|it| it.class.opcode == Op::Variable && !is_own(it, own))
        };
        self.used([function]).iter().filter(is_unset).min().copied()
    }

    /// Every id that these need, however indirectly.
    fn used(&self, roots: impl IntoIterator<Item = Word>) -> HashSet<Word> {
        let functions =
            HashMap::<_, _>::from_iter(self.module.functions.iter().map(|it| (it.def_id(), it)));
        let (mut used, mut pending) = (HashSet::new(), Vec::from_iter(roots));
        while let Some(next) = pending.pop() {
            if used.insert(next) {
                let body = functions.get(&Some(next)).into_iter().flat_map(|it| it.all_inst_iter());
                for it in body.chain(self.globals.get(&next)) {
                    pending.extend(
                        it.operands
                            .iter()
                            .filter_map(Operand::id_ref_any)
                            .chain(it.result_type)
                            .chain(it.result_id),
                    );
                }
            }
        }
        used
    }

    fn signature(&self, function: &dr::Function) -> Result<Signature, String> {
        let parameter = |it: &Instruction| {
            let name = it.result_id.and_then(|own| self.name(own, None)).unwrap_or_default();
            let pointee = it.result_type.and_then(|ty| self.pointee(ty));
            let shape = pointee.or(it.result_type).and_then(|ty| self.shape(ty, 0));
            let shape = shape.ok_or_else(|| format!("its parameter `{name}` is no number"))?;
            Ok::<_, String>(Parameter {
                name,
                shape,
                is_pointer: pointee.is_some(),
                is_written: pointee.is_some() && may_write(function, it.result_id),
            })
        };
        let returned =
            function.def.as_ref().and_then(|it| it.result_type).and_then(|ty| {
                match self.shape(ty, 0) {
                    Some(shape) => Some(vec![(None, shape)]),
                    None if self.globals.get(&ty)?.class.opcode == Op::TypeVoid => Some(Vec::new()),
                    None => Some(
                        self.members(ty, 0)?
                            .into_iter()
                            .enumerate()
                            .map(|(at, it)| (Some((at, it.0)), it.1))
                            .collect(),
                    ),
                }
            });
        let parameters = function.parameters.iter().map(parameter).collect::<Result<_, _>>()?;
        Ok(Signature { parameters, returned: returned.ok_or("its result is no number")? })
    }

    fn pointee(&self, ty: Word) -> Option<Word> {
        let ty = self
            .globals
            .get(&ty)
            .filter(|it| it.operands.first() == Some(&StorageClass::Function.into()))?;
        Some(id(ty, 1))
    }

    /// A constructor's name is its type's id.
    fn shape(&self, own: Word, depth: usize) -> Option<Shape> {
        let ty = self.globals.get(&own).filter(|_| depth < 8)?;
        let sequence = |len: u32| {
            Shape::sequence(&own.to_string(), &self.shape(id(ty, 0), depth + 1)?, len as usize)
        };
        match ty.class.opcode {
            Op::TypeBool => Shape::scalar(Scalar::BOOL),
            Op::TypeInt => {
                let kind = if literal(ty, 1)? == 0 { ScalarKind::Uint } else { ScalarKind::Sint };
                Shape::scalar(Scalar { kind, width: u8::try_from(literal(ty, 0)? / 8).ok()? })
            }
            Op::TypeVector => sequence(literal(ty, 1)?),
            Op::TypeArray => sequence(literal(self.globals.get(&id(ty, 1))?, 0)?),
            _ => Shape::record(&own.to_string(), &self.members(own, depth)?),
        }
    }

    fn members(&self, own: Word, depth: usize) -> Option<Vec<(String, Shape)>> {
        let ty = self.globals.get(&own).filter(|it| it.class.opcode == Op::TypeStruct)?;
        let member = |at: usize| {
            Some((
                self.name(own, Some(at as u32)).unwrap_or_default(),
                self.shape(id(ty, at), depth + 1)?,
            ))
        };
        (0..ty.operands.len()).map(member).collect()
    }

    /// Only what the function needs, and an entry point that calls it.
    pub fn caller(&self, index: usize, signature: &Signature, loops: Loops) -> Vec<u32> {
        let function = &self.module.functions[index];
        let used = self.used(function.def_id().into_iter().chain(self.prelude));
        let is_used = |it: &Instruction| it.result_id.is_some_and(|own| used.contains(&own));
        let mut module = self.module.clone();
        module.functions.retain(|it| it.def.as_ref().is_some_and(is_used));
        module.types_global_values.retain(is_used);
        module.debug_string_source.retain(is_used);
        module.debug_names.retain(|it| used.contains(&id(it, 0)));
        module.annotations.retain(|it| {
            used.contains(&id(it, 0))
                && !it.operands.contains(&Decoration::LinkageAttributes.into())
        });
        module.capabilities.retain(|it| it.operands != [Capability::Linkage.into()]);
        (module.entry_points, module.execution_modes) = Default::default();
        caller::add(module, self, function, signature, loops).assemble()
    }
}
