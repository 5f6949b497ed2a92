//! What each instruction becomes: ops on lanes, an input, outputs, or nothing.

use limbwise_interp::parts::{Cursor, Kind, Parsed, Token};
use limbwise_interp::{Flag, Flags, Op, Signature, Syntax, Width};

use super::blocks::Statement;
use super::dataflow::{Dataflow, Lanes, Local};
use super::types::Type;

/// What an instruction computes, or else what keeps it from being modelled.
pub(super) type Modelled = Parsed<Result<Lanes, &'static str>>;

pub(super) fn obstacle(of: &Type) -> Modelled {
    Ok(Err(of.obstacle.unwrap_or("an opaque type")))
}

/// The kind of an instruction that is never modelled.
fn unmodelled(opcode: &str) -> Option<&'static str> {
    Some(match opcode {
        "fcmp" | "fpext" | "fptrunc" | "fptoui" | "fptosi" | "uitofp" | "sitofp" => {
            "floating point"
        }
        "getelementptr" | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "addrspacecast" => "a pointer",
        "atomicrmw" | "cmpxchg" | "fence" => "an atomic operation",
        "landingpad" | "resume" | "catchswitch" | "catchret" | "catchpad" | "cleanupret"
        | "cleanuppad" => "exception handling",
        "va_arg" => "a variable argument",
        _ => return None,
    })
}

impl<'a> Dataflow<'_, 'a> {
    pub fn instruction(&mut self, statement: &Statement<'a>, position: usize) -> Parsed<Local> {
        let (opcode, cursor) = (statement.opcode.text, &mut { statement.cursor });
        let modelled = match opcode {
            "alloca" | "br" | "switch" | "indirectbr" | "unreachable" => {
                self.output_operands(statement);
                return Ok(Local::Unknown("a pointer".to_owned()));
            }
            "phi" => return Ok(Local::Unknown("a phi".to_owned())),
            "load" => {
                let store = self.forwarding.sources.get(&position);
                let lanes = store.and_then(|store| self.stored.get(store)).cloned();
                return Ok(lanes.map_or_else(|| Local::Unknown("a load".to_owned()), Local::Known));
            }
            "store" => self.store(cursor, position)?,
            "ret" => self.ret(cursor)?,
            "fneg" | "fadd" | "fsub" | "fmul" | "fdiv" | "frem" => {
                self.float_arithmetic(statement.opcode, cursor)?
            }
            _ if statement.is_call() => return self.call(statement),
            _ => match unmodelled(opcode) {
                Some(kind) => Err(kind),
                None => self.computation(statement, cursor)?,
            },
        };
        Ok(modelled.map_or_else(|kind| self.leave_out(statement, kind), Local::Known))
    }

    /// Leaves a statement out: its operands are outputs, and its result is an input.
    pub fn leave_out(&mut self, statement: &Statement, kind: &str) -> Local {
        self.output_operands(statement);
        *self.left_out.entry(kind.to_owned()).or_default() += 1;
        Local::Unknown(kind.to_owned())
    }

    fn ret(&mut self, cursor: &mut Cursor<'a>) -> Modelled {
        let start = cursor.peek();
        let is_void = cursor.at("void") && cursor.second().text != "(";
        let lanes = if is_void { vec![None] } else { self.typed(cursor)?.1 };
        let widths = lanes.iter().map(|lane| lane.map(|it| self.builder.width(it)));
        if self.returns.as_ref().is_some_and(|of| !widths.eq(of.lanes.iter().copied())) {
            return Err(start.fault("the function returns another type than this"));
        }
        self.returned.extend(lanes.into_iter().flatten());
        Ok(Ok(Vec::new()))
    }

    /// Floating point is not modelled, but it cannot be done on integers.
    fn float_arithmetic(&self, at: Token, cursor: &mut Cursor<'a>) -> Modelled {
        flags(cursor);
        if self.module.types.parse(cursor).is_ok_and(|of| of.element().is_some()) {
            return Err(at.fault(format!("`{}` takes floating point, not integers", at.text)));
        }
        Ok(Err("floating point"))
    }

    fn store(&mut self, cursor: &mut Cursor<'a>, position: usize) -> Modelled {
        while cursor.eat("atomic") || cursor.eat("volatile") {}
        let lanes = self.typed(cursor)?.1;
        if !self.forwarding.private.contains(&position) {
            // A wide constant takes emulation too, but a narrow one would be only noise.
            let is_wide = |lane| self.literals.get(lane).is_some_and(|it| it.width().bits() > 64);
            let shown =
                lanes.iter().flatten().filter(|it| self.computed.contains(it) || is_wide(*it));
            self.outputs.extend(shown);
        }
        self.stored.insert(position, lanes);
        Ok(Ok(Vec::new()))
    }

    fn computation(&mut self, statement: &Statement<'a>, cursor: &mut Cursor<'a>) -> Modelled {
        let at = statement.opcode;
        let flags = flags(cursor);
        let modelled = match at.text {
            "extractvalue" | "insertvalue" => self.member(at, cursor),
            "extractelement" | "insertelement" => self.element(at, cursor),
            "shufflevector" => self.shuffle(at, cursor),
            "bitcast" => self.bitcast(at, cursor),
            "select" => self.select(at, cursor),
            "freeze" => {
                let lanes = self.typed(cursor)?.1;
                self.lane_by_lane(at, (Op::Freeze, flags), &[lanes], None).map(Ok)
            }
            _ => self.arithmetic(at, flags, cursor),
        }?;
        let ends =
            !statement.holds(cursor) || cursor.at(",") && cursor.second().kind == Kind::Metadata;
        if modelled.is_ok() && !ends {
            return Err(cursor.peek().unexpected("the end of the instruction"));
        }
        Ok(modelled)
    }

    fn arithmetic(&mut self, at: Token, flags: Flags, cursor: &mut Cursor<'a>) -> Modelled {
        let name = match at.text {
            "icmp" => format!("icmp.{}", cursor.take().text),
            name => name.to_owned(),
        };
        let op = name.parse().ok().filter(|op: &Op| op.syntax() == Syntax::Keyword);
        let op = op.ok_or_else(|| at.fault(format!("unknown instruction `{name}`")))?;
        let (of, first) = self.typed(cursor)?;
        if of.element().is_none() {
            return obstacle(&of);
        }
        let (mut operands, mut target) = (vec![first], None);
        if matches!(op.signature(), Signature::Narrow | Signature::Widen) {
            cursor.expect("to")?;
            let to = self.module.types.parse(cursor)?;
            let Some(width) = to.element() else { return obstacle(&to) };
            target = Some(width);
        } else {
            cursor.expect(",")?;
            operands.push(self.value(cursor, &of)?);
        }
        self.lane_by_lane(at, (op, flags), &operands, target).map(Ok)
    }

    /// Applies an op to each lane. An op with two results gives all the first, then all the second.
    pub fn lane_by_lane(
        &mut self,
        at: Token,
        op: (Op, Flags),
        operands: &[Lanes],
        target: Option<Width>,
    ) -> Parsed<Lanes> {
        let count = operands.first().map_or(0, Vec::len);
        if operands.iter().any(|lanes| lanes.len() != count) {
            return Err(at.fault("the operands have different types"));
        }
        let mut results = vec![None; count * op.0.signature().results().len()];
        for lane in 0..count {
            let scalars: Option<Vec<_>> = operands.iter().map(|lanes| lanes[lane]).collect();
            let Some(scalars) = scalars else { continue };
            for (field, result) in self.apply(at, op, &scalars, target)?.into_iter().enumerate() {
                results[field * count + lane] = Some(result);
            }
        }
        Ok(results)
    }

    /// Reads `, TYPE VALUE`.
    pub fn next(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Lanes> {
        cursor.expect(",")?;
        Ok(self.typed(cursor)?.1)
    }

    fn select(&mut self, at: Token, cursor: &mut Cursor<'a>) -> Modelled {
        let mut condition = self.typed(cursor)?.1;
        cursor.expect(",")?;
        let (of, chosen) = self.typed(cursor)?;
        if of.obstacle.is_some() {
            return obstacle(&of);
        } else if let [scalar] = condition[..] {
            condition = vec![scalar; chosen.len()];
        }
        if chosen.contains(&None) {
            self.outputs.extend(condition.iter().flatten().filter(|it| self.computed.contains(it)));
        }
        let operands = [condition, chosen, self.next(cursor)?];
        self.lane_by_lane(at, (Op::Select, Flags::NONE), &operands, None).map(Ok)
    }

    /// Reads `extractvalue` or `insertvalue`.
    fn member(&mut self, at: Token, cursor: &mut Cursor<'a>) -> Modelled {
        let (mut of, mut lanes) = self.typed(cursor)?;
        let inserted = (at.text == "insertvalue").then(|| self.next(cursor)).transpose()?;
        let mut first = 0;
        while cursor.second().kind != Kind::Metadata && cursor.eat(",") {
            if of.obstacle.is_some() {
                return obstacle(&of);
            }
            let index = cursor.take();
            let member = index.text.parse().ok().and_then(|index| of.member(index));
            let (lane, member) = member.ok_or_else(|| index.unexpected("the number of a field"))?;
            (first, of) = (first + lane, member);
        }
        let member = &mut lanes[first..first + of.lanes.len()];
        match inserted {
            None => return Ok(Ok(member.to_vec())),
            Some(inserted) if inserted.len() == member.len() => member.copy_from_slice(&inserted),
            Some(_) => return Err(at.fault("the field has another type than the value")),
        }
        Ok(Ok(lanes))
    }
}

/// Reads the flags, and skips those of floating point, which a `select` may have.
fn flags(cursor: &mut Cursor) -> Flags {
    const FAST_MATH: [&str; 8] =
        ["fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"];
    let mut flags = Flags::NONE;
    loop {
        match Flag::from_name(cursor.peek().text) {
            Some(flag) => flags = flags.with(flag),
            None if FAST_MATH.contains(&cursor.peek().text) => {}
            None => return flags,
        }
        cursor.take();
    }
}
