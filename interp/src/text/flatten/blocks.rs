//! Goes through every path of a call at once. Each block runs under the condition that it is taken,
//! and a loop's blocks run once for each iteration.

use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::rc::Rc;

use super::Flattener;
use super::flow::Flow;
use super::header::Header;
use super::memory::Memory;
use super::operands::Typed;
use super::scalars::Scalar;
use super::types::{Shape, Type};
use crate::text::cursor::Cursor;
use crate::text::diagnostic::Parsed;
use crate::text::lexer::{Kind, Name, Token};
use crate::{Definition, Op, ValueId, Width};

/// The state of one call.
pub(super) struct Frame<'a> {
    flow: Rc<Flow<'a>>,
    block: usize,
    locals: HashMap<Name, Local>,
    /// The ways into each block that is still to run. The keys sort a loop's blocks together, with
    /// its next iteration after them and before its exits.
    pending: BTreeMap<Vec<usize>, (usize, Vec<Path>)>,
    returns: Vec<Path>,
}

struct Local {
    of: Type,
    block: usize,
    /// Its value each time that it was defined, with the condition under which it was.
    values: Vec<(ValueId, Vec<Scalar>)>,
}

/// One way into a block or out of the function.
struct Path {
    taken: ValueId,
    memory: Memory,
    /// The values of the block's `phi`s, or what is returned.
    scalars: Vec<Scalar>,
}

/// Ends the key of a loop's next iteration.
const AGAIN: usize = usize::MAX;

impl<'a> Flattener<'a> {
    /// Runs a function in the current block, and gives what it returns.
    pub fn invoke(
        &mut self,
        header: &Header<'a>,
        arguments: Vec<Vec<Scalar>>,
    ) -> Parsed<Vec<Scalar>> {
        let flow = self.module.flow(header)?;
        let entry = vec![self.path(self.taken, Vec::new())];
        let (locals, pending) = (HashMap::new(), [(vec![0], (0, entry))].into());
        self.frames.push(Frame {
            flow: flow.clone(),
            block: 0,
            locals,
            pending,
            returns: Vec::new(),
        });
        let mut numbers = 0..;
        for ((slot, name), scalars) in header.parameters.iter().zip(arguments) {
            let name = name.map(|it| it.name()).transpose()?;
            if let Some(Name::Number(number)) = name {
                numbers = number.saturating_add(1)..;
            }
            let name = name.unwrap_or_else(|| Name::Number(numbers.next().unwrap_or_default()));
            self.define(name, Typed { of: slot.of.clone(), scalars });
        }
        let (first_object, mut iterations) = (self.objects.len(), HashMap::new());
        while let Some((key, (block, paths))) = self.frame().pending.pop_first() {
            let phis = self.merge(paths)?.unwrap_or_default();
            let count = iterations.entry(block).or_insert(0);
            *count = if key.last() == Some(&AGAIN) { *count + 1 } else { 0 };
            if *count > self.module.options.loop_bound {
                self.give_up()?;
            } else {
                self.frame().block = block;
                self.run_block(flow.blocks[block].start, phis, header)?;
            }
        }
        let returns = self.frames.pop().expect("it was pushed").returns;
        let returned = self.merge(returns)?;
        if self.memory.range(first_object..).next().is_some() {
            Rc::make_mut(&mut self.memory).split_off(&first_object);
        }
        Ok(returned.unwrap_or_else(|| self.filled(&header.result.of, Definition::Poison)))
    }

    /// The inputs that come here are not evaluated.
    pub fn give_up(&mut self) -> Parsed<()> {
        self.unfinished = self.either(self.taken, self.unfinished)?;
        self.taken = self.truth(false);
        Ok(())
    }

    pub fn local(&mut self, token: Token) -> Parsed<Typed> {
        let undefined = || token.fault(format!("`{}` is not defined before this use", token.text));
        let (name, frame) = (token.name()?, self.frames.last_mut().ok_or_else(undefined)?);
        let local = frame.locals.get_mut(&name).ok_or_else(undefined)?;
        if !frame.flow.dominates(local.block, frame.block) {
            return Err(undefined());
        }
        let (blocks, of) = (&frame.flow.blocks, local.of.clone());
        let mut scalars = local.values.last().expect("it is defined").1.clone();
        if !blocks[frame.block].loops.starts_with(&blocks[local.block].loops) {
            // After a loop, a value is that of the last iteration that the input went through.
            let mut values = mem::take(&mut local.values).into_iter();
            let mut taken;
            (taken, scalars) = values.next().expect("it is defined");
            for (later, its) in values {
                self.join_all(later, &its, &mut scalars)?;
                taken = self.either(later, taken)?;
            }
            self.frame()
                .locals
                .get_mut(&name)
                .expect("it was found")
                .values
                .push((taken, scalars.clone()));
        }
        Ok(Typed { of, scalars })
    }

    fn define(&mut self, name: Name, Typed { of, scalars }: Typed) {
        for (position, Scalar { bits, .. }) in scalars.iter().enumerate() {
            let info = &mut self.builder.program.values[bits.index()];
            if matches!(info.definition, Definition::Parameter(_) | Definition::Result { .. }) {
                let lane = if scalars.len() > 1 { format!(".{position}") } else { String::new() };
                info.name.get_or_insert_with(|| name.to_text() + &lane);
            }
        }
        let (taken, frame) = (self.taken, self.frame());
        let new = Local { of, block: frame.block, values: Vec::new() };
        let values = &mut frame.locals.entry(name).or_insert(new).values;
        values.pop_if(|last| last.0 == taken);
        values.push((taken, scalars));
    }

    fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("a function is running")
    }

    fn path(&self, taken: ValueId, scalars: Vec<Scalar>) -> Path {
        Path { taken, memory: self.memory.clone(), scalars }
    }

    fn join_all(&mut self, condition: ValueId, then: &[Scalar], or: &mut [Scalar]) -> Parsed<()> {
        for (then, or) in then.iter().zip(or) {
            *or = self.join_scalars(condition, *then, *or)?;
        }
        Ok(())
    }

    /// Goes on from where these paths meet, and gives their values. `None` if there is no path.
    fn merge(&mut self, mut paths: Vec<Path>) -> Parsed<Option<Vec<Scalar>>> {
        let Some(mut all) = paths.pop() else {
            self.taken = self.truth(false);
            return Ok(None);
        };
        while let Some(path) = paths.pop() {
            self.join_all(path.taken, &path.scalars, &mut all.scalars)?;
            self.join_memory(path.taken, &path.memory, &mut all.memory)?;
            all.taken = self.either(path.taken, all.taken)?;
        }
        (self.taken, self.memory) = (all.taken, all.memory);
        Ok(Some(all.scalars))
    }

    fn run_block(
        &mut self,
        mut cursor: Cursor<'a>,
        phis: Vec<Scalar>,
        header: &Header<'a>,
    ) -> Parsed<()> {
        let (cursor, mut phis) = (&mut cursor, phis.into_iter());
        while let Some((name, of)) = self.phi(cursor, |_, cursor, _| cursor.skip())? {
            let scalars = Vec::from_iter(phis.by_ref().take(of.scalars));
            if scalars.len() < of.scalars {
                return Err(name.fault("the entry block cannot have a `phi`"));
            }
            self.define(name.name()?, Typed { of, scalars });
        }
        loop {
            let written = (cursor.peek().kind == Kind::Local).then(|| cursor.take());
            if written.is_some() {
                cursor.expect("=")?;
            }
            self.at = cursor.take();
            if matches!(self.at.text, "ret" | "br" | "switch" | "unreachable") {
                return self.terminator(cursor, header);
            }
            let mut result = self.instruction(cursor)?;
            let promised = self.module.attachments(cursor, &result.of)?;
            self.honour(&promised, &mut result.scalars)?;
            self.spend(1 + result.scalars.len())?;
            if let Some(name) = written {
                self.define(name.name()?, result);
            }
        }
    }

    /// Reads a `phi`, if one comes next. `entry` reads each `[value, label]`.
    fn phi(
        &mut self,
        cursor: &mut Cursor<'a>,
        mut entry: impl FnMut(&mut Self, &mut Cursor<'a>, &Type) -> Parsed<()>,
    ) -> Parsed<Option<(Token<'a>, Type)>> {
        let mut after = *cursor;
        let name = after.take();
        if !(after.eat("=") && after.eat("phi")) {
            return Ok(None);
        }
        let of = self.module.value_type(&mut after)?;
        loop {
            entry(self, &mut after, &of)?;
            self.spend(5)?;
            if after.second().text != "[" || !after.eat(",") {
                break;
            }
        }
        self.module.attachments(&mut after, &of)?;
        *cursor = after;
        Ok(Some((name, of)))
    }

    fn terminator(&mut self, cursor: &mut Cursor<'a>, header: &Header<'a>) -> Parsed<()> {
        let no = self.truth(false);
        match self.at.text {
            "unreachable" => self.require(no),
            "ret" if header.never_returns => self.require(no),
            "ret" => {
                let mut scalars = match header.result.of.shape {
                    Shape::Void => cursor.expect("void").map(|()| Vec::new())?,
                    _ => self.typed_as(cursor, &header.result.of)?,
                };
                self.honour(&header.result.attributes, &mut scalars)?;
                let path = self.path(self.taken, scalars);
                self.frame().returns.push(path);
                Ok(())
            }
            "br" if cursor.at("label") => self.jump(cursor, self.taken),
            "br" => {
                let condition = self.integer_of(cursor, Width::BOOL)?;
                self.require_defined(condition)?;
                let (then, or) = self.fork(self.taken, condition)?;
                [then, or].into_iter().try_for_each(|taken| {
                    cursor.expect(",")?;
                    self.jump(cursor, taken)
                })
            }
            _ => {
                let (value, mut rest) = (self.integer(cursor)?, self.taken);
                self.require_defined(value)?;
                cursor.expect(",")?;
                let mut default = *cursor;
                cursor.expect("label")?;
                cursor.take();
                cursor.expect("[")?;
                while !cursor.eat("]") {
                    let case = self.integer(cursor)?;
                    let matches = self.op(Op::IcmpEq, &[value, case])?;
                    let (taken, others) = self.fork(rest, matches)?;
                    cursor.expect(",")?;
                    self.jump(cursor, taken)?;
                    rest = others;
                }
                self.jump(&mut default, rest)
            }
        }
    }

    /// Divides the inputs that `whole` holds for by a condition that is not poison for them.
    fn fork(&mut self, whole: ValueId, condition: ValueId) -> Parsed<(ValueId, ValueId)> {
        let condition = match self.interval(condition) {
            Some((low, high)) if low == high => self.truth(low == 1),
            _ => condition,
        };
        let opposite = self.op_with(Op::Xor, condition, 1)?;
        let (then, or) = (self.both(whole, condition)?, self.both(whole, opposite)?);
        if self.known(condition).is_none() {
            self.forks.insert((then.min(or), then.max(or)), whole);
            self.branches.extend([then, or]);
        }
        Ok((then, or))
    }

    /// Reads `label %to`, and goes there with the inputs that `taken` holds for.
    fn jump(&mut self, cursor: &mut Cursor<'a>, taken: ValueId) -> Parsed<()> {
        cursor.expect("label")?;
        let (flow, from) = (self.frame().flow.clone(), self.frame().block);
        let to = flow.target(cursor.take())?;
        if self.is(taken, false) {
            return Ok(());
        }
        let (block, mut scalars, mut wanted) = (&flow.blocks[to], Vec::new(), 0);
        let mut phis = block.start;
        loop {
            let mut found = None;
            let entry = |this: &mut Self, cursor: &mut Cursor<'a>, of: &Type| {
                cursor.expect("[")?;
                let mut value = *cursor;
                while !cursor.eat(",") {
                    cursor.skip()?;
                }
                if flow.origin(cursor.take())? == from {
                    found = Some(this.operand(&mut value, of)?);
                }
                cursor.expect("]")
            };
            let Some((name, of)) = self.phi(&mut phis, entry)? else { break };
            scalars.extend(found.unwrap_or_default());
            wanted += of.scalars;
            if scalars.len() < wanted {
                return Err(name.fault("this `phi` lacks a value for a block that branches to it"));
            }
        }
        let last = if block.rank <= flow.blocks[from].rank { AGAIN } else { block.rank };
        let (key, path) = ([&block.loops[..], &[last]].concat(), self.path(taken, scalars));
        self.frame().pending.entry(key).or_insert((to, Vec::new())).1.push(path);
        Ok(())
    }
}
