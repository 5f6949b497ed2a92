//! What a reduced shader does, apart from its widths and the direction of its comparisons. A constant or an
//! input counts by its class, since the reduction has made each as simple as the failure allows.

use std::collections::HashMap;

use super::{Shrunk, class};
use crate::ir::{self, Binary, Expression, Id, Place, Statement, Ty};

/// A shader with more statements than this was not reduced far enough to say what its cause is.
const MOST_STATEMENTS: usize = 40;
const LONGEST_TERM: usize = 400;

impl Shrunk {
    /// Equal for two shaders that differ in nothing else. `None` if it only moves values, or is still large.
    pub fn outline(&self) -> Option<String> {
        let (mut lines, mut computes) = (Vec::new(), false);
        for function in &self.draft.module.functions {
            let mut terms = HashMap::<Id, String>::new();
            for statement in ir::statements(&function.body) {
                let ty = |id: Id| function.scalar(id).ty;
                let term = |id: &Id| match function.scalar(*id).constant {
                    Some(bits) => format!("constant {}", class(ty(*id), bits)),
                    None => terms.get(id).cloned().unwrap_or_default(),
                };
                let mut operands = Vec::from_iter(statement.operands().iter().map(term));
                let sign = |id: &Id| if ty(*id).is_signed() { "signed" } else { "unsigned" };
                let name = match statement {
                    Statement::Note(_) | Statement::Let(_, Expression::Row) => continue,
                    Statement::Let(id, Expression::Load(Place::Input(_))) => {
                        let bits = self
                            .values
                            .get(&(self.draft.module.functions.len() - 1, *id))
                            .map_or(0, |rows| rows[0]);
                        terms.insert(*id, format!("input {}", class(ty(*id), bits)));
                        continue;
                    }
                    Statement::Let(id, Expression::Cast(a))
                        if ty(*a) != Ty::Bool
                            && ty(*a).bits() < ty(*id).bits()
                            && ty(*a).is_signed() =>
                    {
                        "extend".to_owned()
                    }
                    Statement::Let(id, Expression::Cast(_)) => {
                        terms.insert(*id, operands.remove(0));
                        continue;
                    }
                    Statement::Let(_, Expression::Binary(op, a, _)) => {
                        if !matches!(
                            op,
                            Binary::Sub | Binary::Div | Binary::Rem | Binary::Shl | Binary::Shr
                        ) {
                            operands.sort();
                        }
                        match op {
                            Binary::Eq | Binary::Ne => "equal".to_owned(),
                            Binary::Lt | Binary::Le | Binary::Gt | Binary::Ge => {
                                format!("{} order", sign(a))
                            }
                            Binary::Min | Binary::Max => format!("{} extreme", sign(a)),
                            Binary::Div | Binary::Rem | Binary::Shr => {
                                format!("{} {op:?}", sign(a))
                            }
                            _ => format!("{op:?}"),
                        }
                    }
                    Statement::Let(_, Expression::Unary(op, _)) => format!("{op:?}"),
                    Statement::Let(_, Expression::Select(..)) => "select".to_owned(),
                    Statement::Let(_, Expression::Extract(a, ..)) => format!("{} extract", sign(a)),
                    Statement::Let(_, Expression::Insert(..)) => "insert".to_owned(),
                    Statement::Let(_, Expression::Load(_)) => "load".to_owned(),
                    Statement::Carry(op, lanes) => format!("{op:?} with carry on {}", lanes.len()),
                    Statement::Store(Place::Output(_), value) => {
                        lines.push(format!("output {}", term(value)));
                        continue;
                    }
                    Statement::Store(..) => "store".to_owned(),
                    Statement::Declare(..) => "declare".to_owned(),
                    Statement::If(..) => "if".to_owned(),
                    Statement::Loop(_) => "loop".to_owned(),
                    Statement::Call(_) => "call".to_owned(),
                };
                let text = Some(format!("{name}({})", operands.join(", ")))
                    .filter(|it| it.len() <= LONGEST_TERM)?;
                lines.extend(statement.defined().is_empty().then(|| text.clone()));
                terms.extend(statement.defined().into_iter().map(|id| (id, text.clone())));
                computes = true;
            }
        }
        (computes && self.draft.module.size() <= MOST_STATEMENTS).then(|| lines.join("; "))
    }
}
