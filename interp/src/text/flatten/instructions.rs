//! The instructions that compute a value or touch memory. An op on vectors is an op on each lane.

use super::Flattener;
use super::bytes::Byte;
use super::header::alignment;
use super::memory::Provenance;
use super::operands::Typed;
use super::scalars::Scalar;
use super::types::{Shape, Type, count};
use crate::text::cursor::Cursor;
use crate::text::diagnostic::Parsed;
use crate::text::{attributes, body};
use crate::{Definition, Flag, Flags, Op, ValueId, Width};

impl<'a> Flattener<'a> {
    /// Reads and runs what follows the keyword, which is [`Self::at`].
    pub fn instruction(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Typed> {
        match self.at.text {
            _ if attributes::is_debug_record(self.at) => {
                cursor.skip_arguments().and(self.nothing())
            }
            "tail" | "musttail" | "notail" => {
                cursor.expect("call").and_then(|()| self.call(cursor))
            }
            "call" => self.call(cursor),
            "alloca" | "load" | "store" => self.memory_instruction(cursor),
            "getelementptr" => {
                let scalars = vec![self.element_pointer(cursor)?];
                Ok(Typed { of: self.module.make_type(Shape::Pointer, self.at)?, scalars })
            }
            "extractvalue" | "insertvalue" => self.member(cursor),
            "extractelement" | "insertelement" => self.element(cursor),
            "shufflevector" => self.shuffle(cursor),
            "bitcast" => self.bitcast(cursor),
            _ => self.keyword(cursor),
        }
    }

    pub fn nothing(&self) -> Parsed<Typed> {
        Ok(Typed { of: self.module.make_type(Shape::Void, self.at)?, scalars: Vec::new() })
    }

    /// Applies an op to each lane, and gives its first results and then any second ones.
    pub fn lanewise(
        &mut self,
        (op, flags): (Op, Flags),
        operands: &[Vec<Scalar>],
        target: Option<Width>,
    ) -> Parsed<Vec<Scalar>> {
        let lanes = operands.first().map_or(0, Vec::len);
        if operands
            .iter()
            .any(|it| it.len() != lanes || it.iter().any(|it| it.provenance.is_some()))
        {
            return Err(self.at.fault(format!("`{op}` needs integers, as many in each operand")));
        }
        let mut results = vec![Vec::new(); op.signature().results().len()];
        for lane in 0..lanes {
            let operands = Vec::from_iter(operands.iter().map(|it| it[lane].bits));
            let own = self.apply(op, flags, &operands, target)?;
            results.iter_mut().zip(own).for_each(|(all, one)| all.push(Scalar::from(one)));
        }
        Ok(results.concat())
    }

    fn keyword(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Typed> {
        let mut flags = Flags::NONE;
        while let Some(flag) = Flag::from_name(cursor.peek().text) {
            flags = flags.with(flag);
            cursor.take();
        }
        let op = body::op(self.at, cursor)?;
        let Typed { mut of, scalars } = self.typed(cursor)?;
        if op == Op::Select {
            return self.choose(cursor, &scalars);
        }
        let (mut operands, mut target) = (vec![scalars], None);
        while operands.len() < op.signature().operands().len() {
            cursor.expect(",")?;
            operands.push(self.operand(cursor, &of)?);
        }
        let compares = self.at.text == "icmp";
        if compares && of.shape == Shape::Pointer {
            let scalars = vec![self.compare_pointers(op, [operands[0][0], operands[1][0]])?.into()];
            return Ok(Typed {
                of: self.module.make_type(Shape::Integer(Width::BOOL), self.at)?,
                scalars,
            });
        } else if op != Op::Freeze && of.lane().is_none() {
            return Err(self.at.fault(format!("`{op}` needs integers, not {of}")));
        }
        if op.signature().has_target() {
            cursor.expect("to")?;
            of = self.module.value_type(cursor)?;
            target = of.lane();
        } else if compares {
            let shape = match of.shape {
                Shape::Vector(lanes, _) => Shape::Vector(lanes, Width::BOOL),
                _ => Shape::Integer(Width::BOOL),
            };
            of = self.module.make_type(shape, self.at)?;
        }
        let scalars = self.lanewise((op, flags), &operands, target)?;
        self.checked(of, scalars)
    }

    /// Refuses scalars that are not of the type that the text states.
    pub fn checked(&self, of: Type, scalars: Vec<Scalar>) -> Parsed<Typed> {
        let width = |it: &Scalar| it.provenance.is_none().then(|| self.builder.width(it.bits));
        if !of.parts().iter().map(|part| part.width).eq(scalars.iter().map(width)) {
            return Err(self.at.fault(format!("the result is not of type {of}")));
        }
        Ok(Typed { of, scalars })
    }

    fn choose(&mut self, cursor: &mut Cursor<'a>, conditions: &[Scalar]) -> Parsed<Typed> {
        cursor.expect(",")?;
        let mut then = self.typed(cursor)?;
        cursor.expect(",")?;
        let or = self.typed_as(cursor, &then.of)?;
        let is_condition = |it: &Scalar| self.builder.width(it.bits) == Width::BOOL;
        if ![1, or.len()].contains(&conditions.len()) || !conditions.iter().all(is_condition) {
            return Err(self.at.fault("the condition is `i1`, or one for each lane"));
        }
        for ((then, or), condition) in
            then.scalars.iter_mut().zip(or).zip(conditions.iter().cycle())
        {
            let bits = self.select(condition.bits, then.bits, or.bits)?;
            if then.provenance.is_some() {
                *then = self.join_scalars(condition.bits, *then, or)?;
            }
            then.bits = bits;
        }
        Ok(then)
    }

    fn member(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Typed> {
        let (mut whole, mut inserted) = (self.typed(cursor)?, None);
        if self.at.text == "insertvalue" {
            cursor.expect(",")?;
            inserted = Some(self.typed(cursor)?);
        }
        let (mut of, mut first) = (whole.of.clone(), 0);
        while !cursor.second().text.starts_with('!') && cursor.eat(",") {
            let (token, position) = (cursor.peek(), count(cursor)?);
            let missing = || token.fault(format!("{of} has no field {position}"));
            let (member, _, before) = of.member(position).ok_or_else(missing)?;
            (of, first) = (member, first + before);
        }
        let place = &mut whole.scalars[first..][..of.scalars];
        let Some(inserted) = inserted else { return Ok(Typed { scalars: place.to_vec(), of }) };
        place.copy_from_slice(&self.checked(of, inserted.scalars)?.scalars);
        Ok(whole)
    }

    fn vector(&mut self, cursor: &mut Cursor<'a>) -> Parsed<(Typed, Width)> {
        let (start, vector) = (cursor.peek(), self.typed(cursor)?);
        match vector.of.shape {
            Shape::Vector(_, width) => Ok((vector, width)),
            _ => Err(start.fault(format!("expected a vector, found {}", vector.of))),
        }
    }

    /// An index past the end gives poison.
    fn element(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Typed> {
        let ((mut vector, width), mut inserted) = (self.vector(cursor)?, None);
        if self.at.text == "insertelement" {
            cursor.expect(",")?;
            inserted = Some(self.integer_of(cursor, width)?);
        }
        cursor.expect(",")?;
        let index = self.integer(cursor)?;
        let room = self.builder.width(index).max(Width::new(16).expect("it is a width"));
        let index = self.resize(Op::Zext, index, room)?;
        let is_inside = self.op_with(Op::IcmpUlt, index, vector.scalars.len())?;
        let (mut extracted, known) = (self.builder.poison(width), self.known_number(index));
        for (position, lane) in vector.scalars.iter_mut().enumerate() {
            let is_here = match known {
                Some(known) => self.truth(known == position),
                None => self.op_with(Op::IcmpEq, index, position)?,
            };
            if let Some(inserted) = inserted {
                lane.bits = self.select(is_here, inserted, lane.bits)?;
                lane.bits = self.poison_unless(is_inside, lane.bits)?;
            } else {
                extracted = self.select(is_here, lane.bits, extracted)?;
            }
        }
        let of = self.module.make_type(Shape::Integer(width), self.at)?;
        Ok(if inserted.is_some() { vector } else { Typed { of, scalars: vec![extracted.into()] } })
    }

    fn shuffle(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Typed> {
        let (Typed { of, mut scalars }, width) = self.vector(cursor)?;
        cursor.expect(",")?;
        scalars.extend(self.typed_as(cursor, &of)?);
        cursor.expect(",")?;
        let (mask, _) = self.vector(cursor)?;
        let unset =
            if self.module.options.llvm < 17 { Definition::Undef } else { Definition::Poison };
        let unset = Scalar::from(self.builder.constant(width, unset));
        let lane = |index: &Scalar| match self.builder.program.definition(index.bits) {
            Definition::Poison | Definition::Undef => Some(unset),
            _ => scalars.get(self.known_number(index.bits)?).copied(),
        };
        let lanes: Option<Vec<_>> = mask.scalars.iter().map(lane).collect();
        let scalars = lanes.ok_or_else(|| self.at.fault("a mask holds the numbers of lanes"))?;
        Ok(Typed {
            of: self.module.make_type(Shape::Vector(scalars.len(), width), self.at)?,
            scalars,
        })
    }

    /// Each new lane is made of the old ones that it overlaps, and takes poison from those alone.
    fn bitcast(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Typed> {
        let from = self.typed(cursor)?;
        cursor.expect("to")?;
        let of = self.module.value_type(cursor)?;
        let bits = |of: &Type| of.lane().map(|lane| lane.bits() as usize);
        let (Some(old), Some(new), Some(width)) = (bits(&from.of), bits(&of), of.lane()) else {
            return self.checked(of, from.scalars);
        };
        if old * from.scalars.len() != new * of.scalars || self.module.layout.is_big_endian {
            return Err(self
                .at
                .fault("a `bitcast` keeps the size, and needs a little-endian target"));
        }
        let mut scalars = Vec::new();
        for start in (0..of.scalars).map(|lane| lane * new) {
            let field = |lane: usize| {
                let (low, high) = (start.max(lane * old), (start + new).min((lane + 1) * old));
                (from.scalars[lane].bits, low - lane * old, high - low)
            };
            let fields = Vec::from_iter((start / old..(start + new).div_ceil(old)).map(field));
            scalars.push(self.concatenate(&fields, width)?.into());
        }
        Ok(Typed { of, scalars })
    }

    fn memory_instruction(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Typed> {
        let align = |cursor: &mut Cursor, of: &Type| {
            let is_stated =
                cursor.second().text == "align" && cursor.eat(",") && cursor.eat("align");
            if is_stated { alignment(cursor) } else { Ok(of.align) }
        };
        if self.at.text == "alloca" {
            let mut of = self.module.parse_type(cursor)?;
            if cursor.second().text.parse::<Width>().is_ok() && cursor.eat(",") {
                let count = self.integer(cursor)?;
                let count =
                    self.known_number(count).ok_or_else(|| self.at.fault("its size varies"))?;
                of = self.module.make_type(Shape::Array(count, of), self.at)?;
            }
            let scalars =
                vec![self.allocate(vec![Byte::Undef; of.size], align(cursor, &of)?, false)?];
            return Ok(Typed { of: self.module.make_type(Shape::Pointer, self.at)?, scalars });
        }
        cursor.eat("volatile");
        let of = self.module.value_type(cursor)?;
        let stored = (self.at.text == "store").then(|| self.operand(cursor, &of)).transpose()?;
        cursor.expect(",")?;
        let pointer = self.address(cursor)?;
        let access = self.access(pointer, align(cursor, &of)?);
        if let Some(stored) = stored {
            let bytes = self.encode(&of, &stored)?;
            return self.write(access, &bytes).and(self.nothing());
        }
        let length = self.extent(&of)?;
        let bytes = self.read(access, length)?;
        Ok(Typed { scalars: self.decode(&of, &bytes)?, of })
    }

    /// Reads what follows `getelementptr`, in an instruction or in a constant.
    pub fn element_pointer(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Scalar> {
        let is_in_bounds = cursor.eat("inbounds");
        let signed = (cursor.eat("nusw") || is_in_bounds).then_some(Flag::Nsw);
        let flags =
            Flags::from_iter(signed.into_iter().chain(cursor.eat("nuw").then_some(Flag::Nuw)));
        let is_constant = cursor.eat("(");
        let mut of = self.module.parse_type(cursor)?;
        cursor.expect(",")?;
        let (base, width) = (self.address(cursor)?, self.module.layout.pointer);
        let (Provenance { objects, mut steps }, mut offset) = (self.provenance(base)?, base.bits);
        let (mut is_first, mut has_moved) = (true, self.truth(false));
        let mut offsets = vec![offset];
        while !cursor.second().text.starts_with('!') && cursor.eat(",") {
            let mut index = self.integer(cursor)?;
            let (inner, scale) = match &of.shape {
                _ if std::mem::take(&mut is_first) => (of.clone(), of.size),
                Shape::Array(_, element) => (element.clone(), element.size),
                _ => {
                    let field = self.known_number(index).and_then(|at| of.member(at));
                    let (inner, start, _) = field.ok_or_else(|| self.at.fault("no such field"))?;
                    index = self.number(width, 1);
                    (inner, start)
                }
            };
            index = match self.builder.width(index) > width {
                true => self.apply(Op::Trunc, flags, &[index], Some(width))?[0],
                false => self.resize(Op::Sext, index, width)?,
            };
            let size = self.number(width, scale);
            let step = self.apply(Op::Mul, flags, &[index, size], None)?[0];
            offset = if self.is(offset, false) {
                step
            } else {
                self.apply(Op::Add, flags, &[offset, step], None)?[0]
            };
            if flags.contains(Flag::Nuw) {
                // The offset may not wrap where the address would.
                let is_forward = self.op_with(Op::IcmpSge, step, 0)?;
                offset = self.poison_unless(is_forward, offset)?;
            }
            let moves = self.op_with(Op::IcmpNe, step, 0)?;
            has_moved = self.either(moves, has_moved)?;
            (of, steps) = (inner, steps | self.known_number(step).unwrap_or(scale));
            offsets.push(offset);
        }
        if is_constant {
            cursor.expect(")")?;
        }
        if is_in_bounds {
            let (yes, mut size) = (self.truth(true), self.number(width, 0));
            for (object, points_here) in &objects {
                let its = self.number(width, self.objects[*object].size);
                size = self.select(*points_here, its, size)?;
            }
            let furthest = self.reduce(Op::Umax, &offsets)?;
            let is_inside = self.op(Op::IcmpUle, &[furthest, size])?;
            let is_valid = self.join(has_moved, is_inside, yes)?;
            offset = self.poison_unless(is_valid, offset)?;
        }
        Ok(self.pointer(offset, Provenance { objects, steps }))
    }

    pub fn reduce(&mut self, op: Op, values: &[ValueId]) -> Parsed<ValueId> {
        let (first, rest) =
            values.split_first().ok_or_else(|| self.at.fault("expected a vector"))?;
        rest.iter().try_fold(*first, |all, one| self.op(op, &[all, *one]))
    }
}
