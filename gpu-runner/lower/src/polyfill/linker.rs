//! Collects the functions of a library, each after those that it calls.

use super::{Function, IntType, bodies, limbs};
use crate::axes::Limb;
use crate::ir::{self, Statement};
use crate::write::source::{Constant, Lang, Library, Routine};

pub struct Linker {
    pub lang: Lang,
    pub limb: Limb,
    pub library: Library,
}

impl Linker {
    pub fn new(lang: Lang, limb: Limb) -> Self {
        let library =
            Library { limb: limb.ty(), integers: vec![], constants: vec![], routines: vec![] };
        Self { lang, limb, library }
    }

    /// Declares a struct and its constants.
    pub fn declare(&mut self, ty: IntType) {
        let (record, bits) = (ty.struct_name(), ty.width.bits());
        let len = bits.div_ceil(self.limb.bits());
        let kind = if ty.signed { "A two's complement" } else { "An unsigned" };
        let comment = format!("{kind} integer of {bits} bit{}.", if bits == 1 { "" } else { "s" });
        for name in ["ZERO", "ONE", "MIN", "MAX"] {
            let (name, limbs) = (format!("{record}_{name}"), ty.constant(name, self.limb));
            self.library.constants.push(Constant { name, record: record.clone(), limbs });
        }
        self.library.integers.push((record, comment, len));
    }

    /// Adds the function of this name and what it calls, unless it is there.
    pub fn require(&mut self, name: &str, catalogue: &[Function]) {
        if self.library.routine(name).is_some() {
            return;
        }
        let (owner, op) = name.split_once('_').expect("a name starts with a type");
        let owner = owner.parse().expect("a name starts with a type");
        let routine = match catalogue.iter().find(|it| it.owner == owner && it.op == op) {
            Some(function) => bodies::public(self.limb, function),
            None if op.starts_with("limb_") => limbs::helper(self.lang, self.limb, owner, op),
            None => bodies::helper(self.limb, owner, op),
        };
        self.add(routine, catalogue);
    }

    pub fn add(&mut self, routine: Routine, catalogue: &[Function]) {
        for statement in ir::statements(&routine.function.body) {
            if let Statement::Call(call) = statement {
                self.require(&call.callee, catalogue);
            }
        }
        self.library.routines.push(routine);
    }
}
