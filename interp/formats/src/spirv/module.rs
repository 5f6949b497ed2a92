//! What a module declares outside its functions.

use std::collections::{HashMap, HashSet};
use std::iter;

use limbwise_interp::{Flag, Flags, Value, Width};
use spirv::{Decoration, Op};

use super::binary::Instruction;
use super::requirements::Declared;
use super::types::{Form, Scalar, Type};
use super::{Result, SpirvError, malformed, unsupported};

pub(super) enum Global<'a> {
    Type(Type),
    Constant(u32, Constant<'a>),
    InstructionSet(String),
    /// The result type, and the instructions between `OpFunction` and `OpFunctionEnd`.
    Function(u32, &'a [Instruction<'a>]),
}

pub(super) enum Constant<'a> {
    Literal(Value),
    Null,
    Undef,
    Composite(&'a [u32]),
}

#[derive(Default)]
pub(super) struct Module<'a> {
    pub declared: Declared,
    /// The functions that have a body, in order.
    pub defined_functions: Vec<u32>,
    pub wrap_flags: HashMap<u32, Flags>,
    pub saturated: HashSet<u32>,
    /// The first type or constant that is malformed.
    pub first_flaw: Option<SpirvError>,
    globals: HashMap<u32, Result<Global<'a>>>,
    names: HashMap<u32, String>,
    linkage_names: HashMap<u32, String>,
    /// An instruction that was passed over, and may define an id.
    unread: Option<Instruction<'a>>,
}

impl<'a> Module<'a> {
    pub fn read(instructions: &'a [Instruction<'a>]) -> Result<Self> {
        let (mut module, mut rest) = (Self::default(), instructions);
        while let Some((&first, after)) = rest.split_first() {
            rest = after;
            if first.op() == Some(Op::Function) {
                rest = module.function(first, after)?;
            } else {
                module.declare(first)?;
            }
        }
        module.declared.check_extension()?;
        Ok(module)
    }

    pub fn name(&self, id: u32) -> Option<&str> {
        let name = self.linkage_names.get(&id).or(self.names.get(&id));
        name.map(String::as_str).filter(|name| !name.is_empty())
    }

    pub fn global(&self, id: u32) -> Result<&Global<'a>> {
        match (self.globals.get(&id), self.unread) {
            (Some(global), _) => global.as_ref().map_err(Clone::clone),
            (None, Some(unread)) => unsupported(unread.to_string()),
            (None, None) => malformed(format!("%{id} is used but not defined")),
        }
    }

    pub fn ty(&self, id: u32) -> Result<&Type> {
        match self.global(id)? {
            Global::Type(ty) => Ok(ty),
            _ => malformed(format!("%{id} is used as a type, and is none")),
        }
    }

    /// Gives the instructions after the function.
    fn function(
        &mut self,
        start: Instruction<'a>,
        rest: &'a [Instruction<'a>],
    ) -> Result<&'a [Instruction<'a>]> {
        let [result_type, id, _control, _function_type] = start.exactly()?;
        let Some(end) = rest.iter().position(|next| next.op() == Some(Op::FunctionEnd)) else {
            return malformed("a function has no OpFunctionEnd");
        };
        let body = &rest[..end];
        if body.iter().any(|instruction| instruction.op() == Some(Op::Label)) {
            self.defined_functions.push(id);
            self.define(id, Ok(Global::Function(result_type, body)))?;
        } else {
            let name = self.name(id).unwrap_or_default().escape_debug();
            self.define(id, unsupported(format!("a call of the imported function `{name}`")))?;
        }
        Ok(&rest[end + 1..])
    }

    fn declare(&mut self, instruction: Instruction<'a>) -> Result<()> {
        let Some(op) = instruction.op() else {
            self.unread = Some(instruction);
            return Ok(());
        };
        let first = instruction.split().map(|([first], _)| first);
        match op {
            Op::Capability => _ = self.declared.capabilities.insert(first?),
            Op::Extension => _ = self.declared.extensions.insert(instruction.string(0)?),
            Op::ExtInstImport => {
                self.define(first?, Ok(Global::InstructionSet(instruction.string(1)?)))?;
            }
            Op::Name => _ = self.names.insert(first?, instruction.string(1)?),
            Op::Decorate => self.decorate(instruction)?,
            Op::GroupDecorate => self.decorate_like_group(instruction)?,
            Op::DecorationGroup => {}
            Op::MemoryModel | Op::EntryPoint | Op::ExecutionMode | Op::TypeFunction => {}
            Op::Source | Op::SourceExtension | Op::String | Op::Line | Op::NoLine => {}
            Op::MemberName | Op::MemberDecorate | Op::ModuleProcessed => {}
            Op::Variable => {
                let ([_, id], _) = instruction.split()?;
                self.define(id, unsupported("a global variable"))?;
            }
            Op::TypeForwardPointer => self.unread = Some(instruction),
            _ if format!("{op:?}").starts_with("Type") => {
                self.define(first?, self.read_type(op, instruction).map(Global::Type))?;
            }
            Op::Constant
            | Op::ConstantTrue
            | Op::ConstantFalse
            | Op::ConstantNull
            | Op::ConstantComposite
            | Op::Undef => {
                let ([ty, id], words) = instruction.split()?;
                let constant = self.read_constant(op, ty, words);
                self.define(id, constant.map(|constant| Global::Constant(ty, constant)))?;
            }
            _ => self.unread = Some(instruction),
        }
        Ok(())
    }

    fn define(&mut self, id: u32, global: Result<Global<'a>>) -> Result<()> {
        if let Err(flaw @ SpirvError::Malformed(_)) = &global {
            self.first_flaw.get_or_insert_with(|| flaw.clone());
        }
        match self.globals.insert(id, global) {
            Some(_) => malformed(format!("%{id} is defined twice")),
            None => Ok(()),
        }
    }

    fn decorate(&mut self, instruction: Instruction<'a>) -> Result<()> {
        let ([id, decoration], _) = instruction.split()?;
        match Decoration::from_u32(decoration) {
            Some(Decoration::NoSignedWrap) => self.promise(id, Flag::Nsw),
            Some(Decoration::NoUnsignedWrap) => self.promise(id, Flag::Nuw),
            Some(Decoration::SaturatedConversion) => _ = self.saturated.insert(id),
            Some(Decoration::LinkageAttributes) => {
                self.linkage_names.insert(id, instruction.string(2)?);
            }
            _ => {}
        }
        Ok(())
    }

    fn decorate_like_group(&mut self, instruction: Instruction<'a>) -> Result<()> {
        let ([group], targets) = instruction.split()?;
        let promised = self.wrap_flags.get(&group).copied().unwrap_or(Flags::NONE);
        for &id in targets {
            for flag in [Flag::Nsw, Flag::Nuw].into_iter().filter(|flag| promised.contains(*flag)) {
                self.promise(id, flag);
            }
            if self.saturated.contains(&group) {
                self.saturated.insert(id);
            }
        }
        Ok(())
    }

    fn promise(&mut self, id: u32, flag: Flag) {
        let flags = self.wrap_flags.entry(id).or_insert(Flags::NONE);
        *flags = flags.with(flag);
    }

    fn read_type(&self, op: Op, instruction: Instruction<'a>) -> Result<Type> {
        let member = |id| Ok((id, self.ty(id)?));
        match op {
            Op::TypeVoid => Ok(Type { scalars: Vec::new(), form: Form::Void }),
            Op::TypeBool => Ok(Type::scalar(Scalar::Bool, false)),
            Op::TypeInt => {
                let [_, bits, signedness] = instruction.exactly()?;
                let width = self.declared.integer(bits, signedness)?;
                Ok(Type::scalar(Scalar::Int(width), signedness == 1))
            }
            Op::TypeVector => {
                let [_, element, length] = instruction.exactly()?;
                Type::composite(iter::repeat_n(element, length as usize).map(member))
            }
            Op::TypeArray => {
                let [_, element, length] = instruction.exactly()?;
                Type::composite(iter::repeat_n(element, self.index(length)? as usize).map(member))
            }
            Op::TypeStruct => {
                Type::composite(instruction.split::<1>()?.1.iter().copied().map(member))
            }
            Op::TypePointer => {
                let [_, _storage_class, pointee] = instruction.exactly()?;
                Ok(Type { scalars: Vec::new(), form: Form::Pointer(pointee) })
            }
            _ => unsupported(instruction.to_string()),
        }
    }

    fn read_constant(&self, op: Op, ty: u32, words: &'a [u32]) -> Result<Constant<'a>> {
        let ty = self.ty(ty)?;
        Ok(match op {
            _ if ty.scalars.is_empty() => return unsupported("a constant that holds no integer"),
            Op::Constant => Constant::Literal(ty.literal(words)?),
            Op::ConstantComposite => Constant::Composite(words),
            Op::ConstantNull => Constant::Null,
            Op::Undef => Constant::Undef,
            _ if ty.scalars != [Scalar::Bool] => return malformed(format!("Op{op:?} is no bool")),
            _ => Constant::Literal(Value::from_u64(Width::BOOL, (op == Op::ConstantTrue).into())),
        })
    }

    /// The constant that is an array's length or a step of an access chain.
    pub fn index(&self, id: u32) -> Result<u32> {
        let number = match self.globals.get(&id) {
            Some(Ok(Global::Constant(_, Constant::Literal(value)))) => value.to_u64(),
            Some(Ok(Global::Constant(_, Constant::Null))) => Some(0),
            _ => None,
        };
        let index = number.and_then(|number| number.try_into().ok());
        index.map_or_else(|| unsupported("an index or a length that is no small constant"), Ok)
    }

    /// The type of a member of a composite, however deep, and the position of its first scalar.
    pub fn member(&self, mut ty: u32, path: &[u32]) -> Result<Option<(u32, usize)>> {
        let mut start = 0;
        for index in path {
            let Form::Composite(members) = &self.ty(ty)?.form else { return Ok(None) };
            let Some(member) = members.get(*index as usize) else { return Ok(None) };
            (ty, start) = (member.0, start + member.1);
        }
        Ok(Some((ty, start)))
    }
}
