//! FXC cannot store at a run-time index into an array that is a member of a struct. So in HLSL, a
//! statement that does works on a plain array.

use super::{Lang, Writer};
use crate::ir::{self, Item, Place, Statement, Ty, VariableId};

impl Writer<'_> {
    /// Gives each struct that `statement` stores into in that way an array, and lists them.
    pub(super) fn unpack_structs(&mut self, statement: &Statement) -> Vec<VariableId> {
        // FXC has no 64-bit integers.
        if self.lang != Lang::Hlsl || self.library.limb != Ty::U32 {
            return Vec::new();
        }
        let inner = || ir::statements(std::slice::from_ref(statement));
        let is_passed = |id: VariableId| {
            inner().any(|it| {
                matches!(it, Statement::Call(call)
                if call.arguments.contains(&Item::Variable(id)) || call.pointers.contains(&id))
            })
        };
        let mut structs = Vec::new();
        for statement in inner() {
            // One that is declared or passed whole in here is left to the statements inside.
            if let Statement::Store(Place::Element(id, index), _) = *statement
                && self.function.scalar(index).constant.is_none()
                && self.record(id).is_some()
                && !self.unpacked.contains_key(&id)
                && !is_passed(id)
                && let Some(name) = self.names.get(&Item::Variable(id)).cloned()
            {
                self.flush(|pending| pending.reads.contains(&id));
                let array = self.fresh(&format!("{name}_limbs"));
                let len = self.function.variable(id).len.unwrap_or(1);
                self.line(&format!("uint {array}[{len}] = {name}.limbs;"));
                self.unpacked.insert(id, array);
                structs.push(id);
            }
        }
        structs
    }

    pub(super) fn pack_structs(&mut self, structs: &[VariableId]) {
        for id in structs {
            let array = self.unpacked.remove(id).expect("it was unpacked");
            self.line(&format!("{}.limbs = {array};", self.names[&Item::Variable(*id)]));
        }
    }
}
