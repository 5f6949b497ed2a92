//! Rewrites a module in another style, with the same meaning.

use std::collections::HashMap;
use std::mem;

use super::{
    Binary, Binding, Expression, Function, Id, Module, Place, Statement, Ty, Unary, Variable,
    VariableId,
};
use crate::axes::Style;

impl Module {
    pub fn restyle(&mut self, style: Style) {
        let entry = self.functions.len() - 1;
        for (position, function) in self.functions.iter_mut().enumerate() {
            match style {
                Style::Plain | Style::Nested => {}
                Style::Vectors => gather(&mut function.body),
                Style::Branches => function.rewrite(&mut branch),
                Style::Respelled => function.rewrite(&mut respell),
                // Only the entry point knows its row.
                Style::HiddenCounts if position == entry => function.rewrite(&mut hide_count),
                Style::HiddenCounts => {}
            }
        }
    }
}

/// How many statements at the start of a block can be one op on vectors: from one to four.
pub fn lanes(function: &Function, block: &[Statement]) -> usize {
    let kind = |statement: &Statement| match *statement {
        Statement::Let(id, Expression::Binary(op, a, _)) if function.scalar(a).ty != Ty::Bool => {
            Some((id, (op, function.scalar(a).ty)))
        }
        _ => None,
    };
    let run = Vec::from_iter(block.iter().take(4).map_while(kind));
    let joins = |at: &usize| {
        run[*at].1 == run[0].1
            && run[..*at].iter().all(|(id, _)| !block[*at].operands().contains(id))
    };
    (0..run.len()).take_while(joins).count().max(1)
}

/// Puts independent definitions by the same op next to each other.
fn gather(block: &mut [Statement]) {
    block.iter_mut().filter_map(Statement::body_mut).for_each(|body| gather(body));
    for run in block.split_mut(|statement| !matches!(statement, Statement::Let(..))) {
        let mut depths = HashMap::new();
        for statement in &*run {
            let depth = statement
                .operands()
                .iter()
                .filter_map(|id| depths.get(id))
                .max()
                .map_or(0, |depth| depth + 1);
            depths.extend(statement.defined().into_iter().map(|id| (id, depth)));
        }
        run.sort_by_cached_key(|statement| {
            let op = if let Statement::Let(_, Expression::Binary(op, ..)) = statement {
                Some(*op as u8)
            } else {
                None
            };
            (statement.defined().first().map(|id| depths[id]), op)
        });
    }
}

fn branch(
    function: &mut Function,
    statement: Statement,
    before: &mut Vec<Statement>,
) -> Option<Statement> {
    let Statement::Let(id, Expression::Select(condition, yes, no)) = statement else {
        return Some(statement);
    };
    let (chosen, ty) = (VariableId(function.variables.len() as u32), function.scalar(id).ty);
    function.variables.push(Variable {
        ty,
        len: None,
        name: "chosen".into(),
        binding: Binding::Local,
        record: None,
    });
    before.push(Statement::Declare(chosen, vec![no]));
    before.push(Statement::If(condition, vec![Statement::Store(Place::Whole(chosen), yes)]));
    Some(Statement::Let(id, Expression::Load(Place::Whole(chosen))))
}

/// No square is 5 modulo 8, which compilers do not know.
fn hide_count(
    function: &mut Function,
    mut statement: Statement,
    before: &mut Vec<Statement>,
) -> Option<Statement> {
    if let Statement::Loop(repeat) = &mut statement {
        let (row, five) =
            (function.define(before, Ty::U32, Expression::Row), function.constant(Ty::U32, 5));
        let square = function.define(before, Ty::U32, Expression::Binary(Binary::Mul, row, row));
        let never = function.define(before, Ty::Bool, Expression::Binary(Binary::Eq, square, five));
        let zero = function.define(before, Ty::U32, Expression::Cast(never));
        repeat.end =
            function.define(before, Ty::U32, Expression::Binary(Binary::Sub, repeat.end, zero));
    }
    Some(statement)
}

fn respell(
    function: &mut Function,
    statement: Statement,
    before: &mut Vec<Statement>,
) -> Option<Statement> {
    use Binary::{Add, And, Div, Ge, Gt, Le, Lt, Max, Min, Mul, Rem, Shl, Shr, Sub, Xor};
    let Statement::Let(id, expression) = statement else { return Some(statement) };
    let ty = function.scalar(id).ty;
    let respelled = match expression {
        Expression::Unary(Unary::Not, a) if ty != Ty::Bool => {
            Expression::Binary(Xor, a, function.constant(ty, ty.mask()))
        }
        Expression::Binary(op, a, b) => match (op, function.scalar(b).constant) {
            (Sub, None) if function.scalar(a).constant == Some(0) => {
                Expression::Unary(Unary::Negate, b)
            }
            (Sub, None) => Expression::Binary(
                Add,
                a,
                function.define(before, ty, Expression::Unary(Unary::Negate, b)),
            ),
            (Shl, Some(count @ 1..)) => {
                Expression::Binary(Mul, a, function.constant(ty, 1_u64.unbounded_shl(count as u32)))
            }
            (Shr, Some(count @ 1..32)) if !ty.is_signed() => {
                Expression::Binary(Div, a, function.constant(ty, 1 << count))
            }
            (And, Some(mask @ 1..0x8000_0000))
                if ty == ty.unsigned() && (mask + 1).is_power_of_two() =>
            {
                Expression::Binary(Rem, a, function.constant(ty, mask + 1))
            }
            (Lt | Le | Gt | Ge, _) => {
                Expression::Binary([Gt, Ge, Lt, Le][op as usize - Lt as usize], b, a)
            }
            (Min | Max, _) => Expression::Select(
                function.define(
                    before,
                    Ty::Bool,
                    Expression::Binary(if op == Min { Lt } else { Gt }, a, b),
                ),
                a,
                b,
            ),
            _ => expression,
        },
        _ => expression,
    };
    Some(Statement::Let(id, respelled))
}

/// Gives what takes a statement's place, and may put others before it.
type Rewriter<'a> =
    dyn FnMut(&mut Function, Statement, &mut Vec<Statement>) -> Option<Statement> + 'a;

impl Function {
    /// Applies `rewriter` to every statement in order, and then to those inside what it gives.
    pub fn rewrite(&mut self, rewriter: &mut Rewriter<'_>) {
        let body = mem::take(&mut self.body);
        self.body = self.rewrite_block(body, rewriter);
    }

    fn rewrite_block(
        &mut self,
        block: Vec<Statement>,
        rewriter: &mut Rewriter<'_>,
    ) -> Vec<Statement> {
        let mut rewritten = Vec::with_capacity(block.len());
        for statement in block {
            let Some(mut statement) = rewriter(self, statement, &mut rewritten) else { continue };
            if let Some(body) = statement.body_mut() {
                *body = self.rewrite_block(mem::take(body), rewriter);
            }
            rewritten.push(statement);
        }
        rewritten
    }

    pub fn constant(&mut self, ty: Ty, bits: u64) -> Id {
        self.scalars.push(super::Scalar { ty, constant: Some(bits & ty.mask()), name: None });
        Id(self.scalars.len() as u32 - 1)
    }

    /// Adds a definition to the end of a block.
    pub fn define(&mut self, block: &mut Vec<Statement>, ty: Ty, expression: Expression) -> Id {
        let id = self.constant(ty, 0);
        self.scalars[id.0 as usize].constant = None;
        block.push(Statement::Let(id, expression));
        id
    }
}
