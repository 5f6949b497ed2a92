//! The limb IR: typed scalars in single assignment, local arrays, functions and counted loops.

pub mod build;
pub mod execute;
mod measure;
mod prune;
pub mod restyle;
pub mod scalar;
mod scope;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

pub use scalar::{Binary, CarryOp, Ty, Unary};

pub type Name = Cow<'static, str>;

/// A scalar of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u32);

/// A variable of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VariableId(pub u32);

/// An argument or a result of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Item {
    Scalar(Id),
    Variable(VariableId),
}

/// A compute shader. It reads one buffer and writes another, both arrays of `element`.
#[derive(Clone, Debug)]
pub struct Module {
    pub element: Ty,
    /// The helpers, each before its callers, and last the entry point, which alone uses the buffers.
    pub functions: Vec<Function>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Unique in its module.
    pub name: String,
    /// Those passed by value, then the pointers.
    pub parameters: Vec<VariableId>,
    /// Returned at the end of the body; there is no early return.
    pub results: Vec<Item>,
    pub scalars: Vec<Scalar>,
    pub variables: Vec<Variable>,
    pub body: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub struct Scalar {
    pub ty: Ty,
    pub constant: Option<u64>,
    /// A hint for readers. It need not be unique.
    pub name: Option<Name>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub ty: Ty,
    /// `None` for a single scalar.
    pub len: Option<u32>,
    pub name: Name,
    pub binding: Binding,
    /// The struct that wraps it in readable source, where every array that is passed needs one.
    pub record: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Local,
    /// A parameter that is a read-only copy.
    Value,
    /// A parameter that is the caller's variable.
    Pointer,
}

#[derive(Clone, Debug)]
pub enum Statement {
    /// Starts the code of an op; the text is plain ASCII on one line.
    Note(String),
    Let(Id, Expression),
    /// One instruction on one or two lanes.
    Carry(CarryOp, Vec<CarryLane>),
    /// Gives the variable these elements, or zeros if there are none, each time it is reached.
    Declare(VariableId, Vec<Id>),
    Store(Place, Id),
    If(Id, Vec<Statement>),
    Loop(Loop),
    Call(Call),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: String,
    /// Passed by value.
    pub arguments: Vec<Item>,
    /// Passed by pointer, after `arguments`. A call changes nothing else.
    pub pointers: Vec<VariableId>,
    /// The call defines these scalars and declares these variables.
    pub results: Vec<Item>,
}

#[derive(Clone, Copy, Debug)]
pub struct CarryLane {
    pub operands: [Id; 2],
    /// The low word, and the carry, borrow or high word.
    pub results: [Id; 2],
}

/// Runs `body` with `counter` at each of `0..end`, where `end` is at most `max_trips`.
#[derive(Clone, Debug)]
pub struct Loop {
    pub counter: Id,
    pub end: Id,
    pub max_trips: u32,
    pub descending: bool,
    pub body: Vec<Statement>,
}

#[derive(Clone, Copy, Debug)]
pub enum Expression {
    /// The index of the row that this invocation computes.
    Row,
    Load(Place),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    /// Condition, value if true, value if false.
    Select(Id, Id, Id),
    /// To the result's type: another signedness or another size, never both; or a bool as 0 or 1.
    Cast(Id),
    /// Value, offset, count. A signed value gives a sign-extended field.
    Extract(Id, Id, Id),
    /// Base, field, offset, count.
    Insert(Id, Id, Id, Id),
}

#[derive(Clone, Copy, Debug)]
pub enum Place {
    Whole(VariableId),
    Element(VariableId, Id),
    Input(Id),
    Output(Id),
}

impl Module {
    pub fn entry(&self) -> &Function {
        self.functions.last().expect("a module has an entry point")
    }

    pub fn position(&self, callee: &str) -> usize {
        self.functions.iter().position(|it| it.name == callee).expect("a module has every callee")
    }
}

impl Function {
    pub fn scalar(&self, id: Id) -> &Scalar {
        &self.scalars[id.0 as usize]
    }

    pub fn variable(&self, id: VariableId) -> &Variable {
        &self.variables[id.0 as usize]
    }

    /// The name that the lowering suggests for it.
    pub fn hint(&self, item: Item) -> Option<&str> {
        let hint = match item {
            Item::Scalar(id) => self.scalar(id).name.as_deref(),
            Item::Variable(id) => Some(&*self.variable(id).name),
        };
        hint.filter(|hint| !hint.is_empty())
    }
}

impl Item {
    pub fn scalar(self) -> Option<Id> {
        match self {
            Self::Scalar(id) => Some(id),
            Self::Variable(_) => None,
        }
    }

    pub fn variable(self) -> Option<VariableId> {
        match self {
            Self::Scalar(_) => None,
            Self::Variable(id) => Some(id),
        }
    }
}

impl Place {
    pub fn variable(self) -> Option<VariableId> {
        match self {
            Self::Whole(variable) | Self::Element(variable, _) => Some(variable),
            Self::Input(_) | Self::Output(_) => None,
        }
    }

    pub fn index(self) -> Option<Id> {
        match self {
            Self::Whole(_) => None,
            Self::Element(_, index) | Self::Input(index) | Self::Output(index) => Some(index),
        }
    }
}

impl Expression {
    /// Its value, if its operands are constants. What is undefined stays in the code, for the simulator to refuse.
    pub fn fold(
        self,
        ty: Ty,
        ty_of: impl Fn(Id) -> Ty,
        known: impl Fn(Id) -> Option<u64>,
    ) -> Option<u64> {
        let rules = scalar::Rules { negative_remainder: true, total_division: false };
        let folded = match self {
            Self::Row | Self::Load(_) | Self::Select(..) => return None,
            Self::Unary(op, a) => op.apply(ty, known(a)?),
            Self::Binary(op, a, b) => op.apply(ty_of(a), known(a)?, known(b)?, rules),
            Self::Cast(a) => Ok(ty_of(a).cast(ty, known(a)?)),
            Self::Extract(a, b, c) => scalar::extract(ty, known(a)?, known(b)?, known(c)?),
            Self::Insert(a, b, c, d) => {
                scalar::insert(ty, known(a)?, known(b)?, known(c)?, known(d)?)
            }
        };
        folded.ok()
    }

    pub fn operands(self) -> impl Iterator<Item = Id> {
        let operands = match self {
            Self::Row => [None; 4],
            Self::Load(place) => [place.index(), None, None, None],
            Self::Unary(_, a) | Self::Cast(a) => [Some(a), None, None, None],
            Self::Binary(_, a, b) => [Some(a), Some(b), None, None],
            Self::Select(a, b, c) | Self::Extract(a, b, c) => [Some(a), Some(b), Some(c), None],
            Self::Insert(a, b, c, d) => [a, b, c, d].map(Some),
        };
        operands.into_iter().flatten()
    }
}

/// The statements of a block in order, with those of nested blocks.
pub fn statements(block: &[Statement]) -> impl Iterator<Item = &Statement> {
    let mut stack = Vec::from_iter(block.iter().rev());
    std::iter::from_fn(move || stack.pop().inspect(|it| stack.extend(it.body().iter().rev())))
}

impl Statement {
    /// The scalars that the statement itself reads, without those of a nested body.
    pub fn operands(&self) -> Vec<Id> {
        match self {
            Self::Note(..) => Vec::new(),
            Self::Let(_, expression) => expression.operands().collect(),
            Self::Carry(_, lanes) => lanes.iter().flat_map(|lane| lane.operands).collect(),
            Self::Declare(_, elements) => elements.clone(),
            Self::Store(place, value) => place.index().into_iter().chain([*value]).collect(),
            Self::If(condition, _) => vec![*condition],
            Self::Loop(repeat) => vec![repeat.end],
            Self::Call(call) => call.arguments.iter().filter_map(|item| item.scalar()).collect(),
        }
    }

    /// The scalars that it defines for the statements after it.
    pub fn defined(&self) -> Vec<Id> {
        match self {
            Self::Let(id, _) => vec![*id],
            Self::Carry(_, lanes) => lanes.iter().flat_map(|lane| lane.results).collect(),
            Self::Call(call) => call.results.iter().filter_map(|item| item.scalar()).collect(),
            _ => Vec::new(),
        }
    }

    /// The variables that it declares.
    pub fn declared(&self) -> Vec<VariableId> {
        match self {
            Self::Declare(variable, _) => vec![*variable],
            Self::Call(call) => call.results.iter().filter_map(|item| item.variable()).collect(),
            _ => Vec::new(),
        }
    }

    /// The variables that the statement itself reads or writes.
    pub fn variables(&self) -> Vec<VariableId> {
        match self {
            Self::Let(_, Expression::Load(place)) | Self::Store(place, _) => {
                Vec::from_iter(place.variable())
            }
            Self::Call(call) => call
                .arguments
                .iter()
                .filter_map(|item| item.variable())
                .chain(call.pointers.iter().copied())
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Replaces every scalar and variable that it names, without those of a nested body.
    pub fn rename(
        &mut self,
        scalar: &mut dyn FnMut(&mut Id),
        variable: &mut dyn FnMut(&mut VariableId),
    ) {
        let (mut scalars, mut variables, mut place) = (Vec::new(), Vec::new(), None);
        match self {
            Self::Note(_) => {}
            Self::Let(id, expression) => {
                scalars.push(id);
                match expression {
                    Expression::Row => {}
                    Expression::Load(from) => place = Some(from),
                    Expression::Unary(_, a) | Expression::Cast(a) => scalars.push(a),
                    Expression::Binary(_, a, b) => scalars.extend([a, b]),
                    Expression::Select(a, b, c) | Expression::Extract(a, b, c) => {
                        scalars.extend([a, b, c])
                    }
                    Expression::Insert(a, b, c, d) => scalars.extend([a, b, c, d]),
                }
            }
            Self::Carry(_, lanes) => scalars.extend(
                lanes.iter_mut().flat_map(|it| it.operands.iter_mut().chain(&mut it.results)),
            ),
            Self::Declare(id, elements) => {
                (scalars, variables) = (elements.iter_mut().collect(), vec![id])
            }
            Self::Store(to, value) => (scalars, place) = (vec![value], Some(to)),
            Self::If(condition, _) => scalars.push(condition),
            Self::Loop(repeat) => scalars.extend([&mut repeat.counter, &mut repeat.end]),
            Self::Call(call) => {
                variables.extend(&mut call.pointers);
                for item in call.arguments.iter_mut().chain(&mut call.results) {
                    match item {
                        Item::Scalar(id) => scalars.push(id),
                        Item::Variable(id) => variables.push(id),
                    }
                }
            }
        }
        match place {
            Some(Place::Whole(id)) => variables.push(id),
            Some(Place::Element(id, index)) => _ = (variables.push(id), scalars.push(index)),
            Some(Place::Input(index) | Place::Output(index)) => scalars.push(index),
            None => {}
        }
        scalars.into_iter().for_each(scalar);
        variables.into_iter().for_each(variable);
    }

    pub fn body(&self) -> &[Statement] {
        match self {
            Self::If(_, body) | Self::Loop(Loop { body, .. }) => body,
            _ => &[],
        }
    }

    pub fn body_mut(&mut self) -> Option<&mut Vec<Statement>> {
        match self {
            Self::If(_, body) | Self::Loop(Loop { body, .. }) => Some(body),
            _ => None,
        }
    }
}
