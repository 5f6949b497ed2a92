//! Rewrites a kernel so that it has a fault.

use std::collections::HashMap;
use std::mem;

use limbwise_fuzz::{Job, Variant};
use limbwise_interp::Instruction;

use super::{Change, Fault, Number, Site, Term, Trigger};
use crate::axes::Limb;
use crate::ir::{Binary, Expression, Function, Id, Item, Scalar, Statement, Ty};
use crate::layout::Format;
use crate::{Kernel, Lowering};

impl Fault {
    /// The job's kernel with this fault, unless the fault has no place in it.
    pub fn plant(&self, job: Job<'_>, right: &Kernel) -> Option<Kernel> {
        let lowering = Lowering::from_variant(job.variant).unwrap();
        let (needed, chosen) = (self.axes.parse::<Variant>().unwrap(), lowering.to_variant());
        let instructions = job.program.instructions();
        if needed.iter().any(|(axis, value)| chosen.get(axis) != Some(value))
            || !instructions.iter().any(|instruction| self.ops.contains(&instruction.op()))
        {
            return None;
        }
        let mut kernel = right.clone();
        let (entry, helpers) = kernel.module.functions.split_last_mut()?;
        let mut helpers: HashMap<_, _> =
            helpers.iter_mut().map(|it| (it.name.clone(), it)).collect();
        let limb = |instruction: &Instruction| Format::new(instruction.width(), lowering).limb;
        let mut planted = false;
        let [prologue, sections @ ..] = &mut sections(entry)[..] else { unreachable!() };
        for (code, instruction) in sections.iter_mut().zip(instructions) {
            if !self.ops.contains(&instruction.op()) {
                continue;
            }
            planted |= Planter::rewrite(self, limb(instruction), entry, code);
            if let Some(helper) = code.iter().find_map(callee).and_then(|name| helpers.remove(name))
            {
                let mut body = mem::take(&mut helper.body);
                planted |= Planter::rewrite(self, limb(instruction), helper, &mut body);
                helper.body = body;
            }
        }
        entry.body = [mem::take(prologue), sections.concat()].concat();
        planted.then_some(kernel)
    }
}

/// Takes the entry point apart into its loads, the code of each instruction, and its stores.
fn sections(entry: &mut Function) -> Vec<Vec<Statement>> {
    let mut sections = vec![Vec::new()];
    for statement in mem::take(&mut entry.body) {
        let starts_section = match statement {
            Statement::Note(_) => true,
            Statement::Let(id, _) => entry.scalar(id).name.as_deref() == Some("first_output"),
            _ => false,
        };
        if starts_section {
            sections.push(Vec::new());
        }
        sections.last_mut().unwrap().push(statement);
    }
    sections
}

fn callee(statement: &Statement) -> Option<&str> {
    if let Statement::Call(call) = statement { Some(&call.callee) } else { None }
}

/// The walk over one op's code.
struct Planter<'a> {
    fault: &'a Fault,
    limb: Limb,
    function: &'a mut Function,
    definitions: HashMap<Id, Expression>,
    in_scope: Vec<Id>,
    counter: Option<Id>,
    sites: u64,
    planted: bool,
    /// The code that makes the wrong value of the current site.
    patch: Vec<Statement>,
}

impl<'a> Planter<'a> {
    fn rewrite(
        fault: &'a Fault,
        limb: Limb,
        function: &'a mut Function,
        code: &mut Vec<Statement>,
    ) -> bool {
        let mut planter = Self {
            fault,
            limb,
            function,
            definitions: HashMap::new(),
            in_scope: Vec::new(),
            counter: None,
            sites: 0,
            planted: false,
            patch: Vec::new(),
        };
        planter.block(code);
        planter.planted
    }

    fn block(&mut self, block: &mut Vec<Statement>) {
        let (scope, counter) = (self.in_scope.len(), self.counter);
        for mut statement in mem::take(block) {
            match &statement {
                Statement::Let(id, expression) => _ = self.definitions.insert(*id, *expression),
                Statement::Loop(repeat) => self.counter = Some(repeat.counter),
                _ => {}
            }
            if let Some(body) = statement.body_mut() {
                self.block(body);
            }
            self.counter = counter;
            let mut patches = Vec::new();
            for result in results(&mut statement) {
                if self.is_site(*result) {
                    patches.extend(self.redirect(result));
                    self.sites += 1;
                } else {
                    self.in_scope.push(*result);
                }
            }
            block.push(statement);
            block.extend(patches);
        }
        self.in_scope.truncate(scope);
    }

    fn is_site(&self, id: Id) -> bool {
        match (self.fault.site, self.definitions.get(&id)) {
            (Site::Named(name), _) => self.has_name(id, name),
            (Site::Binary(wanted), Some(Expression::Binary(op, ..))) => wanted == *op,
            (Site::Unary(wanted), Some(Expression::Unary(op, _))) => wanted == *op,
            (Site::Select, Some(Expression::Select(..))) => true,
            _ => false,
        }
    }

    fn has_name(&self, id: Id, name: &str) -> bool {
        self.function.scalar(id).name.as_deref() == Some(name)
    }

    /// Sends the right value to a new scalar, and gives the code that defines the old one.
    fn redirect(&mut self, result: &mut Id) -> Vec<Statement> {
        let (site, right) = (*result, self.scalar(self.ty(*result), None));
        if let Some(definition) = self.definitions.get(&site) {
            self.definitions.insert(right, *definition);
        }
        let choice = self.triggered(right).zip(self.wrong_value(right));
        let mut patch = mem::take(&mut self.patch);
        let Some((triggered, wrong)) = choice else { return Vec::new() };
        patch.push(Statement::Let(site, Expression::Select(triggered, wrong, right)));
        (*result, self.planted) = (right, true);
        patch
    }

    /// `None` if it can never hold here.
    fn triggered(&mut self, right: Id) -> Option<Id> {
        let mut all = self.scalar(Ty::Bool, Some(1));
        for trigger in self.fault.triggers {
            let (op, term, number) = match *trigger {
                Trigger::Is(term, number) => (Binary::Eq, term, number),
                Trigger::AtLeast(term, number) => (Binary::Ge, term, number),
            };
            let term = self.term(term, right)?;
            let (ty, number) = (self.ty(term), self.number(number, term));
            let known = |id| self.function.scalar(id).constant;
            if let Some((a, b)) = known(term).zip(known(number))
                && op.apply(ty, a, b, Default::default()) == Ok(0)
            {
                return None;
            }
            let holds = self.binary(op, term, number);
            all = self.binary(Binary::And, all, holds);
        }
        Some(all)
    }

    fn wrong_value(&mut self, right: Id) -> Option<Id> {
        let binary = match self.definitions.get(&right) {
            Some(Expression::Binary(op, a, b)) => Some((*op, *a, *b)),
            _ => None,
        };
        let wrong = match self.fault.change {
            Change::Set(number) => self.number(number, right),
            Change::Copy(term) => self.term(term, right)?,
            Change::Apply(op, number) => {
                let number = self.number(number, right);
                self.binary(op, right, number)
            }
            Change::Replace(op) => binary.map(|(_, a, b)| self.binary(op, a, b))?,
            Change::Narrow(bits) => {
                let (op, a, b) = binary?;
                let mask = self.number(Number::Just(bits), a);
                let [a, b] = [a, b].map(|operand| self.binary(Binary::And, operand, mask));
                self.binary(op, a, b)
            }
        };
        (self.ty(wrong) == self.ty(right)).then_some(wrong)
    }

    fn term(&mut self, term: Term, right: Id) -> Option<Id> {
        match term {
            Term::Own => Some(right),
            Term::Operand(path) => path
                .iter()
                .try_fold(right, |id, place| self.definitions.get(&id)?.operands().nth(*place)),
            Term::Latest(name) => {
                self.in_scope.iter().copied().rfind(|id| self.has_name(*id, name))
            }
            Term::Step => self.counter.or_else(|| Some(self.scalar(Ty::U32, Some(self.sites)))),
        }
    }

    fn number(&mut self, number: Number, like: Id) -> Id {
        let ty = self.ty(like);
        let size = self.limb.bits().min(ty.bits());
        let bits = match number {
            Number::Just(bits) => bits,
            Number::Ones => self.limb.mask(),
            Number::TopBit => 1 << (size - 1),
            Number::LimbBits => self.limb.bits().into(),
            Number::LastBit => (self.limb.bits() - 1).into(),
        };
        self.scalar(ty, Some(bits & ty.mask()))
    }

    fn binary(&mut self, op: Binary, a: Id, b: Id) -> Id {
        let id = self.scalar(if op.is_comparison() { Ty::Bool } else { self.ty(a) }, None);
        self.patch.push(Statement::Let(id, Expression::Binary(op, a, b)));
        id
    }

    fn scalar(&mut self, ty: Ty, constant: Option<u64>) -> Id {
        self.function.scalars.push(Scalar { ty, constant, name: None });
        Id(self.function.scalars.len() as u32 - 1)
    }

    fn ty(&self, id: Id) -> Ty {
        self.function.scalar(id).ty
    }
}

fn results(statement: &mut Statement) -> Vec<&mut Id> {
    match statement {
        Statement::Let(id, _) => vec![id],
        Statement::Carry(_, lanes) => lanes.iter_mut().flat_map(|lane| &mut lane.results).collect(),
        Statement::Call(call) => {
            let results = call.results.iter_mut();
            results
                .filter_map(|it| if let Item::Scalar(id) = it { Some(id) } else { None })
                .collect()
        }
        _ => Vec::new(),
    }
}
