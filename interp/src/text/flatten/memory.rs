//! Objects, and pointers into them. An access at a run-time offset selects among all that it may reach.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Flattener;
use super::bytes::Byte;
use super::scalars::Scalar;
use crate::text::diagnostic::Parsed;
use crate::{Op, ValueId, Width};

/// The contents of each live object on one path. Paths share what they have not changed.
pub(super) type Memory = Rc<BTreeMap<usize, Rc<Vec<Byte>>>>;

pub(super) struct Object {
    pub size: usize,
    align: usize,
    /// The contents, if it must not be written.
    constant: Option<Rc<Vec<Byte>>>,
}

/// What is known of a pointer apart from its offset.
#[derive(Clone, Default)]
pub(super) struct Provenance {
    /// Each object that it may point into, with the condition under which it does.
    pub objects: BTreeMap<usize, ValueId>,
    /// The offset has none of the bits below the lowest that is set here.
    pub steps: usize,
}

/// Where and when memory is read or written.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub pointer: Scalar,
    pub align: usize,
    pub when: ValueId,
}

impl Flattener<'_> {
    pub fn allocate(
        &mut self,
        contents: Vec<Byte>,
        align: usize,
        is_constant: bool,
    ) -> Parsed<Scalar> {
        let layout = &self.module.layout;
        if layout.is_big_endian || layout.is_unusual || self.module.has_triple && !layout.is_stated
        {
            return Err(self
                .at
                .fault("memory needs a plain little-endian `target datalayout`, or no target"));
        }
        self.spend(contents.len() + self.memory.len())?;
        let (object, size, contents) = (self.objects.len(), contents.len(), Rc::new(contents));
        self.objects.push(Object { size, align, constant: is_constant.then(|| contents.clone()) });
        if !is_constant {
            Rc::make_mut(&mut self.memory).insert(object, contents);
        }
        let (yes, start) = (self.truth(true), self.number(layout.pointer, 0));
        Ok(self.pointer(start, Provenance { objects: [(object, yes)].into(), steps: 0 }))
    }

    pub fn pointer(&mut self, bits: ValueId, provenance: Provenance) -> Scalar {
        self.provenances.push(provenance);
        Scalar { bits, provenance: Some(self.provenances.len() as u32 - 1) }
    }

    pub fn provenance(&self, pointer: Scalar) -> Parsed<Provenance> {
        let position = pointer.provenance.ok_or_else(|| self.at.fault("expected a pointer"))?;
        Ok(self.provenances[position as usize].clone())
    }

    pub fn access(&mut self, pointer: Scalar, align: usize) -> Access {
        Access { pointer, align, when: self.truth(true) }
    }

    pub fn join_scalars(&mut self, condition: ValueId, then: Scalar, or: Scalar) -> Parsed<Scalar> {
        let bits = self.join(condition, then.bits, or.bits)?;
        if then.provenance == or.provenance {
            return Ok(Scalar { bits, ..then });
        }
        let (one, other, no) = (self.provenance(then)?, self.provenance(or)?, self.truth(false));
        let mut objects = one.objects.clone();
        objects.extend(&other.objects);
        for (object, when) in &mut objects {
            let [one, other] = [&one, &other].map(|it| *it.objects.get(object).unwrap_or(&no));
            *when = self.join(condition, one, other)?;
        }
        Ok(self.pointer(bits, Provenance { objects, steps: one.steps | other.steps }))
    }

    pub fn join_memory(
        &mut self,
        condition: ValueId,
        then: &Memory,
        or: &mut Memory,
    ) -> Parsed<()> {
        if Rc::ptr_eq(then, or) {
            return Ok(());
        }
        self.spend(then.len())?;
        let or = Rc::make_mut(or);
        for (object, contents) in then.iter() {
            let other = or.entry(*object).or_insert_with(|| contents.clone());
            if !Rc::ptr_eq(contents, other) {
                self.blend(condition, contents, Rc::<Vec<_>>::make_mut(other))?;
            }
        }
        Ok(())
    }

    pub fn read(&mut self, access: Access, length: usize) -> Parsed<Vec<Byte>> {
        let mut read: Option<Vec<Byte>> = None;
        for (condition, object, offset) in self.reach(access, length, false)? {
            let constant = self.objects[object].constant.as_ref();
            let contents = constant.unwrap_or_else(|| &self.memory[&object]).clone();
            let here = &contents[offset..][..length];
            match &mut read {
                Some(others) => self.blend(condition, here, others)?,
                None => read = Some(here.to_vec()),
            }
        }
        Ok(read.unwrap_or_else(|| vec![Byte::Undef; length]))
    }

    pub fn write(&mut self, access: Access, bytes: &[Byte]) -> Parsed<()> {
        for (condition, object, offset) in self.reach(access, bytes.len(), true)? {
            let is_shared = Rc::strong_count(&self.memory) > 1;
            self.spend(if is_shared { self.memory.len() } else { 0 })?;
            let mut contents = Rc::make_mut(&mut self.memory).remove(&object).expect("it is live");
            self.spend(if Rc::strong_count(&contents) > 1 { contents.len() / 8 } else { 0 })?;
            let condition = self.both(access.when, condition)?;
            self.blend(
                condition,
                bytes,
                &mut Rc::make_mut(&mut contents)[offset..][..bytes.len()],
            )?;
            Rc::make_mut(&mut self.memory).insert(object, contents);
        }
        Ok(())
    }

    /// Requires the access to be aligned and in bounds. Gives each object and offset that it may
    /// reach, with the condition under which it does.
    fn reach(
        &mut self,
        access: Access,
        length: usize,
        writes: bool,
    ) -> Parsed<Vec<(ValueId, usize, usize)>> {
        let (Access { pointer, align, when }, mut places) = (access, Vec::new());
        let Provenance { objects, steps } = self.provenance(pointer)?;
        let step = (1 << (steps | 1 << 30).trailing_zeros()).max(align);
        let mut is_valid = self.truth(false);
        self.spend(length)?;
        for (position, points_here) in objects {
            let object = &self.objects[position];
            let is_live =
                self.memory.contains_key(&position) || object.constant.is_some() && !writes;
            let Some(last) = object.size.checked_sub(length).filter(|_| is_live) else { continue };
            if align > object.align {
                return Err(self.at.fault("an access is more aligned than its object"));
            }
            let offsets = self.known_number(pointer.bits).map_or(0..=last, |it| it..=it.min(last));
            for offset in offsets.step_by(step).filter(|it| it % align == 0) {
                let is_here = self.op_with(Op::IcmpEq, pointer.bits, offset)?;
                let condition = self.both(points_here, is_here)?;
                is_valid = self.either(condition, is_valid)?;
                places.push((condition, position, offset));
            }
        }
        let yes = self.truth(true);
        let holds = self.join(when, is_valid, yes)?;
        self.require(holds)?;
        Ok(places)
    }

    /// Far from their object, the order of two pointers depends on its address, and is unspecified.
    pub fn compare_pointers(&mut self, op: Op, pointers: [Scalar; 2]) -> Parsed<ValueId> {
        const LOWEST_ADDRESS: usize = 4096;
        let (one, other) =
            (self.provenance(pointers[0])?.objects, self.provenance(pointers[1])?.objects);
        if one.len() != 1 || one != other || op.name().starts_with("icmp.s") {
            return Err(self.at.fault("pointers are compared across objects, or as signed"));
        }
        let a = self.op_with(Op::Add, pointers[0].bits, LOWEST_ADDRESS)?;
        let b = self.op_with(Op::Add, pointers[1].bits, LOWEST_ADDRESS)?;
        let (result, furthest) = (self.op(op, &[a, b])?, self.op(Op::Umax, &[a, b])?);
        if matches!(op, Op::IcmpEq | Op::IcmpNe) {
            return Ok(result);
        }
        let (is_near, unknown) =
            (self.op_with(Op::IcmpUlt, furthest, 1 << 24)?, self.builder.undef(Width::BOOL));
        self.select(is_near, result, unknown)
    }

    /// `memcpy`, `memmove` or `memset`: `from` is a pointer or a byte.
    pub fn fill(&mut self, to: Access, from: Access, length: ValueId) -> Parsed<()> {
        let fetch = |this: &mut Self, from: Access, length| match from.pointer.provenance {
            Some(_) => this.read(from, length),
            None => Ok(this.split(from.pointer).repeat(length)),
        };
        let sizes =
            self.provenance(to.pointer)?.objects.into_keys().map(|it| self.objects[it].size);
        let most = sizes.max().unwrap_or(0);
        let fits = self.op_with(Op::IcmpUle, length, most)?;
        self.require(fits)?;
        if let Some(length) = self.known_number(length) {
            if (1..=most).contains(&length) {
                let bytes = fetch(self, from, length)?;
                self.write(to, &bytes)?;
            }
            return Ok(());
        }
        let mut moves = Vec::new();
        for at in 0..most {
            let when = self.op_with(Op::IcmpUgt, length, at)?;
            let mut moved = |mut pointer: Scalar| {
                if pointer.provenance.is_some() {
                    let (bits, old) =
                        (self.op_with(Op::Add, pointer.bits, at)?, self.provenance(pointer)?);
                    pointer = self.pointer(bits, Provenance { steps: old.steps | at, ..old });
                }
                Parsed::Ok(Access { pointer, align: 1, when })
            };
            let (to, from) = (moved(to.pointer)?, moved(from.pointer)?);
            moves.push((to, fetch(self, from, 1)?));
        }
        moves.into_iter().try_for_each(|(to, byte)| self.write(to, &byte))
    }

    /// The ranges of a `memcpy` must be the same, or not overlap.
    pub fn require_apart(&mut self, pointers: [Scalar; 2], length: ValueId) -> Parsed<()> {
        let ([to, from], yes) = (pointers, self.truth(true));
        let others = self.provenance(from)?.objects;
        for (object, one) in self.provenance(to)?.objects {
            let Some(other) = others.get(&object) else { continue };
            let high = self.op(Op::Umax, &[to.bits, from.bits])?;
            let low = self.op(Op::Umin, &[to.bits, from.bits])?;
            let distance = self.op(Op::Sub, &[high, low])?;
            let (is_same, is_far) = (
                self.op_with(Op::IcmpEq, distance, 0)?,
                self.op(Op::IcmpUge, &[distance, length])?,
            );
            let (is_shared, is_apart) = (self.both(one, *other)?, self.either(is_same, is_far)?);
            let holds = self.join(is_shared, is_apart, yes)?;
            self.require(holds)?;
        }
        Ok(())
    }
}
