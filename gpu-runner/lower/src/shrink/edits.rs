//! The ways to make a shader simpler, and where each applies.

use std::mem;

use super::{Draft, Shrunk};
use crate::ir::{
    self, Binary, Binding, Call, Expression, Function, Id, Item, Place, Statement, Ty, VariableId,
};

/// A function, and the position of a statement among all of its statements.
type At = (usize, usize);

pub(super) enum Edit {
    /// No notes, and no names of scalars.
    Strip,
    /// Drop so many statements. What they define becomes an input in the entry point, and else a constant.
    Drop(At, usize),
    /// A call's, a branch's or a loop's body in its place, the last with this value for its counter.
    Open(At, u64),
    /// Make this definition the only output, and perhaps drop all that follows it.
    Observe(At, bool),
    /// Use this scalar in place of a definition.
    Forward(At, Id),
    /// A constant in place of a definition.
    Freeze(At),
    /// This constant for an operand.
    Operand(At, Id, u64),
    /// This value for an input, in every row.
    Input(usize, u64),
    /// A sum for another op, or a loop that ascends, with at most so many passes.
    Plain(At, u32),
    /// An array of this length, or a single scalar.
    Shorten(usize, VariableId, Option<u32>),
}

/// The steps that remove most come first.
pub(super) const PASSES: [fn(&Draft) -> Vec<Edit>; 8] = [
    |_| vec![Edit::Strip],
    open,
    drop_chunks,
    observe,
    simplify,
    shorten,
    smaller_operands,
    smaller_inputs,
];

fn each(draft: &Draft) -> impl Iterator<Item = (At, &Function, &Statement)> {
    let functions = draft.module.functions.iter().enumerate().rev();
    functions.flat_map(|(at, function)| {
        ir::statements(&function.body).enumerate().map(move |(n, it)| ((at, n), function, it))
    })
}

fn open(draft: &Draft) -> Vec<Edit> {
    let passes = |statement: &Statement| match statement {
        Statement::Loop(repeat) if ir::statements(&repeat.body).any(is_output) => {
            Vec::from_iter(0..repeat.max_trips.min(64))
        }
        Statement::Loop(repeat) => vec![0, repeat.max_trips.saturating_sub(1)],
        Statement::Call(_) | Statement::If(..) => vec![0],
        _ => Vec::new(),
    };
    each(draft)
        .flat_map(|(at, _, it)| passes(it).into_iter().map(move |pass| Edit::Open(at, pass.into())))
        .collect()
}

/// Halves, then quarters, down to single statements.
fn drop_chunks(draft: &Draft) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (at, function) in draft.module.functions.iter().enumerate().rev() {
        let count = ir::statements(&function.body).count();
        for size in std::iter::successors(Some(count.div_ceil(2).max(1)), |size| {
            (*size > 1).then(|| size.div_ceil(2))
        }) {
            edits.extend((0..count).step_by(size).map(|first| Edit::Drop((at, first), size)));
        }
    }
    edits
}

fn observe(draft: &Draft) -> Vec<Edit> {
    let is_computed = |it: &Statement| matches!(it, Statement::Let(_, it) if !matches!(it, Expression::Load(Place::Input(_))));
    each(draft)
        .filter(|(at, _, it)| at.0 + 1 == draft.module.functions.len() && is_computed(it))
        .flat_map(|(at, ..)| [true, false].map(|ends| Edit::Observe(at, ends)))
        .collect()
}

fn simplify(draft: &Draft) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (at, function, statement) in each(draft) {
        if let Statement::Let(id, expression) = statement {
            let alike = expression
                .operands()
                .filter(|it| function.scalar(*it).ty == function.scalar(*id).ty);
            edits.extend(
                alike
                    .map(|operand| Edit::Forward(at, operand))
                    .chain([Edit::Freeze(at), Edit::Plain(at, 0)]),
            );
        } else if let Statement::Loop(repeat) = statement {
            edits.extend(
                [2, repeat.max_trips / 2, repeat.max_trips].map(|passes| Edit::Plain(at, passes)),
            );
        }
    }
    edits
}

fn shorten(draft: &Draft) -> Vec<Edit> {
    let mut edits = Vec::new();
    for ((at, _), function, statement) in each(draft) {
        if let Statement::Declare(id, _) = statement
            && let Some(len) = function.variable(*id).len
        {
            edits.extend(
                [None, Some(2), Some(len.div_ceil(2))].map(|len| Edit::Shorten(at, *id, len)),
            );
        }
    }
    edits
}

fn smaller_operands(draft: &Draft) -> Vec<Edit> {
    each(draft)
        .flat_map(|(at, _, it)| {
            it.operands()
                .into_iter()
                .flat_map(move |id| [0, 1].map(|bits| Edit::Operand(at, id, bits)))
        })
        .collect()
}

fn smaller_inputs(draft: &Draft) -> Vec<Edit> {
    let columns = draft.with_rows().map(|it| it.1).unwrap_or_default().into_iter();
    columns
        .flat_map(|column| {
            [0, 1, draft.module.element.mask()].map(|bits| Edit::Input(column, bits))
        })
        .collect()
}

fn is_output(statement: &Statement) -> bool {
    matches!(statement, Statement::Store(Place::Output(_), _))
}

impl Edit {
    /// `None` if it does not apply.
    pub fn apply(&self, best: &Shrunk) -> Option<Draft> {
        let mut draft = best.draft.clone();
        let Draft { module, columns, rows, .. } = &mut draft;
        let (entry, element) = (module.functions.len() - 1, module.element);
        let values = |function, id| {
            best.values.get(&(function, id)).cloned().unwrap_or_else(|| vec![0; *rows])
        };
        match *self {
            Self::Strip => module.functions.iter_mut().for_each(|function| {
                function.scalars.iter_mut().for_each(|scalar| scalar.name = None);
                function.rewrite(&mut |_, it, _| {
                    Some(it).filter(|it| !matches!(it, Statement::Note(_)))
                });
            }),
            Self::Drop((at, first), count) => edit(
                &mut module.functions[at],
                first..first + count,
                |function, statement, before| {
                    for id in statement.defined() {
                        if at == entry {
                            columns.push(values(at, id));
                            read_input(function, before, id, element, columns.len() - 1);
                        } else {
                            function.scalars[id.0 as usize].constant = Some(values(at, id)[0]);
                        }
                    }
                    // What is inside a block is dropped on its own, and an unused variable by itself.
                    let is_call = matches!(statement, Statement::Call(_));
                    for id in statement.declared().into_iter().filter(|_| is_call) {
                        let (ty, len) =
                            (function.variable(id).ty, function.variable(id).len.unwrap_or(1));
                        before.push(Statement::Declare(
                            id,
                            vec![function.constant(ty, 0); len as usize],
                        ));
                    }
                    Some(statement).filter(|it| {
                        matches!(
                            it,
                            Statement::Declare(..) | Statement::If(..) | Statement::Loop(_)
                        )
                    })
                },
            ),
            Self::Open((at, n), pass) => {
                edit(&mut module.functions[at], n..n + 1, |function, statement, before| {
                    match &statement {
                        Statement::Call(call) => inline(
                            function,
                            call,
                            &best.draft.module.functions[best.draft.module.position(&call.callee)],
                            before,
                        ),
                        Statement::Loop(repeat) => {
                            function.scalars[repeat.counter.0 as usize].constant = Some(pass)
                        }
                        _ => {}
                    }
                    before.extend_from_slice(statement.body());
                    None
                })
            }
            Self::Observe((at, n), ends) => {
                let mut has_ended = false;
                let id = ir::statements(&module.functions[at].body).nth(n)?.defined().pop()?;
                module.functions[at].rewrite(&mut |function, statement, before| {
                    if statement.defined() != [id] {
                        return Some(statement).filter(|it| !is_output(it) && !has_ended);
                    }
                    has_ended = ends;
                    before.push(statement);
                    let value = convert(function, before, id, element);
                    Some(Statement::Store(Place::Output(function.constant(Ty::U32, 0)), value))
                });
            }
            Self::Forward((at, n), to) => {
                let id = ir::statements(&module.functions[at].body).nth(n)?.defined().pop()?;
                module.functions[at].forward(id, to);
            }
            Self::Freeze((at, n)) => {
                edit(&mut module.functions[at], n..n + 1, |function, statement, _| {
                    statement.defined().into_iter().for_each(|id| {
                        function.scalars[id.0 as usize].constant = Some(values(at, id)[0])
                    });
                    None
                })
            }
            Self::Operand((at, n), old, bits) => {
                edit(&mut module.functions[at], n..n + 1, |function, mut statement, _| {
                    let new = function.constant(function.scalar(old).ty, bits);
                    let mut unused = Some(new);
                    statement.rename(
                        &mut |id| *id = unused.take_if(|_| *id == old).unwrap_or(*id),
                        &mut |_| {},
                    );
                    Some(statement)
                })
            }
            Self::Input(column, bits) => columns[column].fill(bits),
            Self::Plain((at, n), passes) => {
                edit(&mut module.functions[at], n..n + 1, |function, mut statement, _| {
                    match &mut statement {
                        Statement::Let(id, Expression::Binary(op, _, b))
                            if function.scalar(*id).ty == function.scalar(*b).ty
                                && function.scalar(*b).ty != Ty::Bool =>
                        {
                            (*op, function.scalars[id.0 as usize].name) = (Binary::Add, None);
                        }
                        Statement::Loop(repeat) if passes < repeat.max_trips => {
                            (repeat.end, repeat.max_trips) =
                                (function.constant(Ty::U32, passes.into()), passes)
                        }
                        Statement::Loop(repeat) => repeat.descending = false,
                        _ => {}
                    }
                    Some(statement)
                })
            }
            Self::Shorten(at, id, len) => {
                let function = &mut module.functions[at];
                function.variables[id.0 as usize].len = len;
                function.rewrite(&mut |_, mut statement, _| {
                    match &mut statement {
                        Statement::Declare(it, elements) if *it == id => {
                            elements.truncate(len.unwrap_or(1) as usize)
                        }
                        Statement::Let(_, Expression::Load(place)) | Statement::Store(place, _)
                            if len.is_none() && place.variable() == Some(id) =>
                        {
                            *place = Place::Whole(id)
                        }
                        _ => {}
                    }
                    Some(statement)
                });
                // A callee or a caller would still have the old type.
                let is_passed = |it: &Statement| {
                    matches!(it, Statement::Call(_)) && it.variables().contains(&id)
                };
                if ir::statements(&function.body).any(is_passed)
                    || function.results.contains(&Item::Variable(id))
                {
                    return None;
                }
            }
        }
        Some(draft.tidied())
    }
}

/// Rewrites the statements at these positions.
fn edit(
    function: &mut Function,
    range: std::ops::Range<usize>,
    mut rewriter: impl FnMut(&mut Function, Statement, &mut Vec<Statement>) -> Option<Statement>,
) {
    let mut positions = 0..;
    function.rewrite(&mut |function, statement, before| match positions.next() {
        Some(position) if range.contains(&position) => rewriter(function, statement, before),
        _ => Some(statement),
    });
}

/// Defines `id` as this input.
fn read_input(
    function: &mut Function,
    block: &mut Vec<Statement>,
    id: Id,
    element: Ty,
    column: usize,
) {
    let index = function.constant(Ty::U32, column as u64);
    let loaded = function.define(block, element, Expression::Load(Place::Input(index)));
    convert(function, block, loaded, function.scalar(id).ty);
    if let Some(Statement::Let(last, _)) = block.last_mut() {
        (*last, function.scalars[id.0 as usize].name) = (id, None);
    }
}

/// The same bits at another type, or whether there are any.
fn convert(function: &mut Function, block: &mut Vec<Statement>, mut id: Id, to: Ty) -> Id {
    let from = function.scalar(id).ty;
    if to == Ty::Bool {
        let zero = function.constant(from, 0);
        return function.define(block, to, Expression::Binary(Binary::Ne, id, zero));
    }
    for ty in [from.unsigned(), to.unsigned(), to] {
        if function.scalar(id).ty != ty {
            id = function.define(block, ty, Expression::Cast(id));
        }
    }
    id
}

/// A kernel's helpers take and return nothing but variables, which become the caller's own.
fn inline(caller: &mut Function, call: &Call, callee: &Function, block: &mut Vec<Statement>) {
    let (scalars, variables) = (caller.scalars.len() as u32, caller.variables.len() as u32);
    caller.scalars.extend_from_slice(&callee.scalars);
    caller.variables.extend(
        callee.variables.iter().map(|it| ir::Variable { binding: Binding::Local, ..it.clone() }),
    );
    let passed =
        call.arguments.iter().filter_map(|it| it.variable()).chain(call.pointers.iter().copied());
    let returned = callee
        .results
        .iter()
        .zip(&call.results)
        .filter_map(|(from, to)| from.variable().zip(to.variable()));
    let shared = Vec::from_iter(callee.parameters.iter().copied().zip(passed).chain(returned));
    let mut copy = callee.clone();
    copy.rewrite(&mut |_, mut statement, _| {
        let own = |id: VariableId| {
            shared.iter().find(|it| it.0 == id).map_or(VariableId(id.0 + variables), |it| it.1)
        };
        statement.rename(&mut |id| id.0 += scalars, &mut |id| *id = own(*id));
        Some(statement)
    });
    block.append(&mut mem::take(&mut copy.body));
}
