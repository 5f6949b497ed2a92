//! What ids stand for: constants, values, and pointers into a function's variables.

use limbwise_interp::{Builder, Value, ValueId};

use super::{Frame, Object, Walk};
use crate::spirv::binary::Instruction;
use crate::spirv::flow::merge;
use crate::spirv::module::{Constant, Global};
use crate::spirv::ops::Operand;
use crate::spirv::types::{Form, Scalar};
use crate::spirv::{Result, malformed, unsupported};

impl<'a> Walk<'a> {
    pub(super) fn variable(&mut self, frame: &Frame, instruction: Instruction) -> Result<Object> {
        let ([ty, _, _storage_class], initializer) = instruction.split()?;
        let Form::Pointer(pointee) = self.module.ty(ty)?.form else {
            return malformed("the type of OpVariable is no pointer");
        };
        let scalars = match initializer.first() {
            Some(id) => self.value(frame, *id)?.1,
            None => self.undef(pointee)?,
        };
        self.check_type(instruction, pointee, &scalars)?;
        self.memory.extend(&scalars);
        Ok(Object::Pointer(pointee, self.memory.len() - scalars.len()))
    }

    pub(super) fn access(&mut self, frame: &Frame, instruction: Instruction) -> Result<Object> {
        let ([_, _, base], path) = instruction.split()?;
        let (pointee, start) = self.pointer(frame, base)?;
        let path = path.iter().map(|id| self.module.index(*id)).collect::<Result<Vec<_>>>()?;
        match self.module.member(pointee, &path)? {
            Some((member, offset)) => Ok(Object::Pointer(member, start + offset)),
            None => unsupported("an access chain that leaves its variable"),
        }
    }

    pub(super) fn store(&mut self, frame: &Frame, instruction: Instruction) -> Result<()> {
        let ([pointer, object], _) = instruction.split()?;
        let ((pointee, start), (_, new)) =
            (self.pointer(frame, pointer)?, self.value(frame, object)?);
        self.check_type(instruction, pointee, &new)?;
        let held = &mut self.memory[start..][..new.len()];
        held.copy_from_slice(&merge(&mut self.builder, self.reached, new, Some(held))?);
        Ok(())
    }

    pub(super) fn object(&mut self, frame: &Frame, id: u32) -> Result<Object> {
        let object = match frame.get(&id) {
            Some(object) => object.clone(),
            None => self.constant(id)?,
        };
        if let Object::Value(_, scalars) = &object {
            self.spend(scalars.len())?;
        }
        Ok(object)
    }

    pub(super) fn value(&mut self, frame: &Frame, id: u32) -> Result<(u32, Vec<Operand>)> {
        match self.object(frame, id)? {
            Object::Value(ty, scalars) => Ok((ty, scalars)),
            Object::Pointer(..) => unsupported("a pointer that is used as a value"),
        }
    }

    pub(super) fn pointer(&mut self, frame: &Frame, id: u32) -> Result<(u32, usize)> {
        match self.object(frame, id)? {
            Object::Pointer(pointee, start) => Ok((pointee, start)),
            Object::Value(..) => malformed(format!("%{id} is used as a pointer, and is none")),
        }
    }

    fn constant(&mut self, id: u32) -> Result<Object> {
        let Global::Constant(ty, constant) = self.module.global(id)? else {
            return malformed(format!("%{id} is used as a value, and is none"));
        };
        let scalars = match constant {
            Constant::Literal(value) => self.fill(*ty, |builder, _| builder.literal(*value))?,
            Constant::Null => {
                self.fill(*ty, |builder, ty| builder.literal(Value::zero(ty.width())))?
            }
            Constant::Undef => self.undef(*ty)?,
            Constant::Composite(members) => {
                self.deeper(|walk| walk.concatenate(&Frame::new(), members))?
            }
        };
        self.check_type("OpConstantComposite", *ty, &scalars)?;
        Ok(Object::Value(*ty, scalars))
    }

    pub(super) fn concatenate(&mut self, frame: &Frame, members: &[u32]) -> Result<Vec<Operand>> {
        let members = members.iter().map(|id| Ok(self.value(frame, *id)?.1));
        Ok(members.collect::<Result<Vec<_>>>()?.concat())
    }

    pub(super) fn undef(&mut self, ty: u32) -> Result<Vec<Operand>> {
        self.fill(ty, |builder, scalar| builder.undef(scalar.width()))
    }

    pub(super) fn fill(
        &mut self,
        ty: u32,
        make: impl Fn(&mut Builder, Scalar) -> ValueId,
    ) -> Result<Vec<Operand>> {
        let scalars = self.scalars(ty)?;
        self.spend(scalars.len())?;
        Ok(scalars.iter().map(|&ty| Operand { id: make(&mut self.builder, ty), ty }).collect())
    }

    pub(super) fn scalars(&self, ty: u32) -> Result<&'a [Scalar]> {
        let ty = self.module.ty(ty)?;
        match ty.form {
            Form::Pointer(_) => unsupported("a pointer to anything but a function's variable"),
            _ => Ok(&ty.scalars),
        }
    }
}
