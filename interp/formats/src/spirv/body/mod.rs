//! Walks a function, inlining its calls and keeping its composites and variables as scalars.

mod objects;

use std::collections::HashMap;

use limbwise_interp::{Builder, Dialect, Flags, Program, parts};
use spirv::Op;

use super::binary::Instruction;
use super::flow::{Flow, Reached, merge};
use super::module::{Global, Module};
use super::ops::{self, Lane, Operand, Recipe};
use super::types::Scalar;
use super::{Result, built, extended, malformed, unsupported};

/// Bounds the stack, for calls and for constants within constants.
const DEEPEST: usize = 32;

/// The operands and scalars that may still be handled, since inlining can grow exponentially.
pub(super) struct Budget {
    for_each_function: usize,
    for_the_rest: usize,
}

impl Budget {
    pub fn for_module(words: usize) -> Self {
        let for_each_function = 100_000 + 4 * words;
        Self { for_each_function, for_the_rest: 8 * for_each_function }
    }
}

/// What an id stands for, and its type.
#[derive(Clone)]
enum Object {
    Value(u32, Vec<Operand>),
    /// The type is the pointee's, and the position is in [`Walk::memory`].
    Pointer(u32, usize),
}

type Frame = HashMap<u32, Object>;

struct Walk<'a> {
    module: &'a Module<'a>,
    builder: Builder,
    /// The scalars that the variables hold now.
    memory: Vec<Operand>,
    /// The condition under which the current block is reached.
    reached: Reached,
    steps_left: usize,
    depth: usize,
}

pub(super) fn read(module: &Module, id: u32, name: &str, budget: &mut Budget) -> Result<Program> {
    let steps_left = budget.for_each_function.min(budget.for_the_rest);
    let builder = Builder::new(name);
    let mut walk =
        Walk { module, builder, memory: Vec::new(), reached: None, steps_left, depth: 0 };
    let results = walk.outermost(id);
    budget.for_the_rest -= steps_left - walk.steps_left;
    let results: Vec<_> = results?.iter().map(|result| result.id).collect();
    parts::check_fields(results.len()).or_else(beyond)?;
    built(walk.builder.finish(&results).and_then(|program| Dialect::Spirv.rewrite(&program)))
}

fn beyond(limit: String) -> Result<()> {
    unsupported(format!("code past a limit ({limit})"))
}

impl<'a> Walk<'a> {
    fn outermost(&mut self, function: u32) -> Result<Vec<Operand>> {
        let (result_type, body) = self.function(function)?;
        if self.scalars(result_type)?.is_empty() {
            return unsupported("a function that returns no integer");
        }
        let mut arguments = Vec::new();
        for parameter in parameters(body) {
            let [ty, id] = parameter.exactly()?;
            let scalars = self.fill(ty, |builder, scalar| builder.parameter(scalar.width()))?;
            self.name(id, &scalars)?;
            arguments.push(Object::Value(ty, scalars));
        }
        self.call(function, arguments)
    }

    fn function(&self, id: u32) -> Result<(u32, &'a [Instruction<'a>])> {
        match self.module.global(id)? {
            Global::Function(result_type, body) => Ok((*result_type, body)),
            _ => malformed(format!("%{id} is called, and is no function")),
        }
    }

    fn call(&mut self, function: u32, arguments: Vec<Object>) -> Result<Vec<Operand>> {
        let (result_type, body) = self.function(function)?;
        self.spend(body.iter().map(|instruction| 1 + instruction.operands.len()).sum())?;
        if parameters(body).count() != arguments.len() {
            return malformed("OpFunctionCall has the wrong number of arguments");
        }
        let mut frame = Frame::new();
        for (parameter, argument) in parameters(body).zip(arguments) {
            let [ty, id] = parameter.exactly()?;
            if let Object::Value(_, scalars) = &argument {
                self.check_type(*parameter, ty, scalars)?;
            }
            frame.insert(id, argument);
        }
        let called = self.reached;
        let returned = self.blocks(&mut frame, body)?;
        self.reached = called;
        self.check_type("OpReturnValue", result_type, &returned)?;
        Ok(returned)
    }

    /// Runs every block, and gives what is returned.
    fn blocks(&mut self, frame: &mut Frame, body: &[Instruction]) -> Result<Vec<Operand>> {
        let (mut flow, mut returned, mut is_dead) = (Flow::default(), None::<Vec<_>>, false);
        for &instruction in body {
            match instruction.op() {
                Some(Op::Label) => {
                    let reached = flow.enter(instruction.exactly::<1>()?[0], self.reached);
                    (self.reached, is_dead) = (reached.flatten(), reached.is_none());
                }
                _ if is_dead => {}
                Some(Op::Branch) => {
                    flow.branch(&mut self.builder, instruction.exactly::<1>()?[0], self.reached)?;
                }
                Some(Op::BranchConditional) => {
                    let ([condition, yes, no], _weights) = instruction.split()?;
                    let [Operand { id, ty: Scalar::Bool }] = self.value(frame, condition)?.1[..]
                    else {
                        return malformed("the condition of a branch is no bool");
                    };
                    flow.branch_on(&mut self.builder, self.reached, id, [yes, no])?;
                }
                Some(Op::Return) => returned = Some(Vec::new()),
                Some(Op::ReturnValue) => {
                    let (_, new) = self.value(frame, instruction.exactly::<1>()?[0])?;
                    returned =
                        Some(merge(&mut self.builder, self.reached, new, returned.as_deref())?);
                }
                Some(op) => self.step(frame, &flow, op, instruction)?,
                None => return unsupported(instruction.to_string()),
            }
        }
        returned.map_or_else(|| malformed("a function does not return"), Ok)
    }

    fn step(
        &mut self,
        frame: &mut Frame,
        flow: &Flow,
        op: Op,
        instruction: Instruction,
    ) -> Result<()> {
        let object = match op {
            Op::FunctionParameter | Op::SelectionMerge | Op::Nop | Op::Line | Op::NoLine => {
                return Ok(());
            }
            Op::LifetimeStart | Op::LifetimeStop => return Ok(()),
            Op::Store => return self.store(frame, instruction),
            Op::Variable => self.variable(frame, instruction)?,
            Op::AccessChain | Op::InBoundsAccessChain => self.access(frame, instruction)?,
            Op::CopyObject => self.object(frame, instruction.exactly::<3>()?[2])?,
            _ => {
                let scalars = match op {
                    Op::Phi => self.phi(frame, flow, instruction)?,
                    _ => self.compute(frame, op, instruction)?,
                };
                let ([ty, id], _) = instruction.split()?;
                self.check_type(instruction, ty, &scalars)?;
                self.spend(scalars.len())?;
                self.name(id, &scalars)?;
                Object::Value(ty, scalars)
            }
        };
        let ([_, id], _) = instruction.split()?;
        match frame.insert(id, object) {
            Some(_) => malformed(format!("%{id} is defined twice")),
            None => Ok(()),
        }
    }

    fn compute(&mut self, frame: &Frame, op: Op, instruction: Instruction) -> Result<Vec<Operand>> {
        match op {
            Op::Undef => self.undef(instruction.exactly::<2>()?[0]),
            Op::Load => {
                let (pointee, start) = self.pointer(frame, instruction.split::<3>()?.0[2])?;
                Ok(self.memory[start..][..self.scalars(pointee)?.len()].to_vec())
            }
            Op::CompositeConstruct => self.concatenate(frame, instruction.split::<2>()?.1),
            Op::CompositeExtract => {
                let ([_, _, composite], path) = instruction.split()?;
                let (ty, scalars) = self.value(frame, composite)?;
                let (member, start) = self.member(instruction, ty, path)?;
                Ok(scalars[start..][..self.scalars(member)?.len()].to_vec())
            }
            Op::CompositeInsert => {
                let ([_, _, object, composite], path) = instruction.split()?;
                let ((ty, mut scalars), (_, new)) =
                    (self.value(frame, composite)?, self.value(frame, object)?);
                let (member, start) = self.member(instruction, ty, path)?;
                self.check_type(instruction, member, &new)?;
                scalars[start..][..new.len()].copy_from_slice(&new);
                Ok(scalars)
            }
            Op::FunctionCall => {
                let ([_, _, function], arguments) = instruction.split()?;
                let arguments = arguments.iter().map(|id| self.object(frame, *id));
                let arguments = arguments.collect::<Result<_>>()?;
                self.deeper(|walk| walk.call(function, arguments))
            }
            Op::ExtInst => {
                let ([_, _, set, number], operands) = instruction.split()?;
                let Global::InstructionSet(set) = self.module.global(set)? else {
                    return malformed("OpExtInst names no instruction set");
                };
                let recipe = extended::recipe(set, number)?;
                self.by_lane(frame, instruction, operands, recipe)
            }
            Op::BitReverse | Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract
                if !self.module.declared.allows_bit_instructions() =>
            {
                malformed(format!("{instruction} lacks the capability BitInstructions"))
            }
            Op::Bitcast => {
                let [ty, _, operand] = instruction.exactly()?;
                let (_, scalars) = self.value(frame, operand)?;
                let same_bits = self.check_type(instruction, ty, &scalars).map(|()| scalars);
                same_bits.or_else(|_| unsupported("an OpBitcast that changes more than the sign"))
            }
            _ => match ops::recipe(op) {
                Some(recipe) => {
                    self.by_lane(frame, instruction, instruction.split::<2>()?.1, recipe)
                }
                None => unsupported(instruction.to_string()),
            },
        }
    }

    fn phi(
        &mut self,
        frame: &Frame,
        flow: &Flow,
        instruction: Instruction,
    ) -> Result<Vec<Operand>> {
        let mut chosen = None::<Vec<_>>;
        for &[value, parent] in instruction.split::<2>()?.1.as_chunks().0 {
            let (reached, (_, new)) = (flow.coming_from(parent)?, self.value(frame, value)?);
            chosen = Some(merge(&mut self.builder, reached, new, chosen.as_deref())?);
        }
        Ok(chosen.unwrap_or_default())
    }

    /// Applies a scalar recipe to each component. A lone scalar, such as a condition, serves all.
    fn by_lane(
        &mut self,
        frame: &Frame,
        instruction: Instruction,
        operands: &[u32],
        recipe: Recipe,
    ) -> Result<Vec<Operand>> {
        let ([ty, id], _) = instruction.split()?;
        if self.module.saturated.contains(&id) {
            return unsupported("SaturatedConversion");
        }
        let operands = operands.iter().map(|id| Ok(self.value(frame, *id)?.1));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let (wanted, lanes) = (self.scalars(ty)?, operands.iter().map(Vec::len).max().unwrap_or(0));
        if lanes > wanted.len() || operands.iter().any(|o| o.len() != lanes && o.len() != 1) {
            return malformed(format!("the operands of {instruction} differ in length"));
        }
        let flags = self.module.wrap_flags.get(&id).copied().unwrap_or(Flags::NONE);
        let mut results = Vec::new();
        for (lane, &result) in wanted.iter().enumerate().take(lanes) {
            let operands: Vec<_> = operands.iter().map(|all| all[lane % all.len()]).collect();
            let (builder, reached) = (&mut self.builder, self.reached);
            let ids = Lane { builder, instruction, operands: &operands, result, flags, reached }
                .apply(recipe)?;
            results.extend(ids.into_iter().map(|id| Operand { id, ty: result }).enumerate());
        }
        // An op with two results gives a struct of two vectors.
        results.sort_by_key(|(member, _)| *member);
        Ok(results.into_iter().map(|(_, operand)| operand).collect())
    }

    fn member(&self, instruction: Instruction, ty: u32, path: &[u32]) -> Result<(u32, usize)> {
        let member = self.module.member(ty, path)?;
        member.map_or_else(
            || malformed(format!("{instruction} names a member that is not there")),
            Ok,
        )
    }

    fn check_type(&self, of: impl std::fmt::Display, ty: u32, given: &[Operand]) -> Result<()> {
        if self.scalars(ty)?.iter().eq(given.iter().map(|operand| &operand.ty)) {
            Ok(())
        } else {
            malformed(format!("{of} has a value of another type than is declared"))
        }
    }

    /// Only the outermost function's names are kept, since inlining would repeat the others.
    fn name(&mut self, id: u32, scalars: &[Operand]) -> Result<()> {
        if let (0, [only], Some(name)) = (self.depth, scalars, self.module.name(id)) {
            self.spend(name.len() / 4)?;
            self.builder.name(only.id, name);
        }
        Ok(())
    }

    fn deeper<T>(&mut self, descend: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == DEEPEST {
            return unsupported(format!("nesting calls or constants more than {DEEPEST} deep"));
        }
        self.depth += 1;
        let result = descend(self);
        self.depth -= 1;
        result
    }

    fn spend(&mut self, steps: usize) -> Result<()> {
        parts::check_ops(&self.builder).or_else(beyond)?;
        let left = self.steps_left.checked_sub(steps);
        self.steps_left = left.unwrap_or(0);
        left.map_or_else(|| unsupported("code that grows this much when it is inlined"), |_| Ok(()))
    }
}

fn parameters<'a>(body: &'a [Instruction<'a>]) -> impl Iterator<Item = &'a Instruction<'a>> {
    let head = body.iter().take_while(|instruction| instruction.op() != Some(Op::Label));
    head.filter(|instruction| instruction.op() == Some(Op::FunctionParameter))
}
