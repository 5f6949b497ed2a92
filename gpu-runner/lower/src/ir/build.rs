//! Writes a function with Rust's operators, folding constants on the way.
//!
//! Folding is required: WGSL refuses constant expressions that overflow a shift or
//! divide by zero, so no op whose operands are all constant may reach a writer.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::mem;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Not, Rem, Shl, Shr, Sub};

use super::{
    Binary, Binding, Call, CarryLane, CarryOp, Expression, Function, Id, Item, Loop, Name, Place,
    Scalar, Statement, Ty, Unary, Variable, VariableId,
};

#[derive(Default)]
pub struct Builder(RefCell<BuilderState>);

#[derive(Default)]
struct BuilderState {
    /// Its body is the innermost open block.
    function: Function,
    definitions: HashMap<Id, Expression>,
    /// Constants that come from the program. `x * 1` with such a 1 is left to the driver.
    literals: HashSet<Id>,
    /// In a library, the prefix of shared functions' names, and this function's name without it.
    library: Option<(Option<String>, String)>,
}

/// A scalar in a function that is being built.
#[derive(Clone, Copy)]
pub struct Val<'f> {
    pub id: Id,
    builder: &'f Builder,
}

impl Builder {
    /// For the function `{prefix}_{name}` of a library. Without a prefix it shares no code.
    pub fn in_library(prefix: Option<String>, name: &str) -> Self {
        Self(
            BuilderState { library: Some((prefix, name.to_owned())), ..BuilderState::default() }
                .into(),
        )
    }

    pub fn is_in_library(&self) -> bool {
        self.0.borrow().library.is_some()
    }

    /// Calls the library's function `name`, whose results have the operands' type. It is `None` where
    /// the code itself is needed: outside a library, and in that very function.
    pub fn shared<const N: usize>(&self, name: &str, operands: &[Val]) -> Option<[Val<'_>; N]> {
        let (prefix, _) = self.0.borrow().library.clone().filter(|(_, own)| own != name)?;
        let callee = format!("{}_{name}", prefix?);
        let results = [(); N].map(|()| self.undefined(operands[0].ty()));
        let items = |values: &[Val]| values.iter().map(|value| Item::Scalar(value.id)).collect();
        let (arguments, pointers) = (items(operands), Vec::new());
        self.push(Statement::Call(Call { callee, arguments, pointers, results: items(&results) }));
        Some(results)
    }

    /// A comment for the readers of a library.
    pub fn explain(&self, text: &str) {
        if self.is_in_library() {
            self.push(Statement::Note(text.to_owned()));
        }
    }

    /// A scalar for a call to define.
    pub fn undefined(&self, ty: Ty) -> Val<'_> {
        self.scalar(ty, None)
    }

    pub fn make_record(&self, variable: VariableId, record: String) {
        self.0.borrow_mut().function.variables[variable.0 as usize].record = Some(record);
    }

    pub fn constant(&self, ty: Ty, bits: u64) -> Val<'_> {
        self.scalar(ty, Some(bits & ty.mask()))
    }

    /// A constant that the program wrote, and that identities such as `x + 0` do not remove.
    pub fn literal(&self, ty: Ty, bits: u64) -> Val<'_> {
        let literal = self.constant(ty, bits);
        self.0.borrow_mut().literals.insert(literal.id);
        literal
    }

    pub fn u32(&self, number: u32) -> Val<'_> {
        self.constant(Ty::U32, number.into())
    }

    pub fn bool(&self, truth: bool) -> Val<'_> {
        self.constant(Ty::Bool, truth.into())
    }

    pub fn push(&self, statement: Statement) {
        self.0.borrow_mut().function.body.push(statement);
    }

    pub fn define(&self, ty: Ty, expression: Expression) -> Val<'_> {
        if let Some(folded) = self.fold(ty, expression) {
            return folded;
        }
        let value = self.scalar(ty, None);
        self.0.borrow_mut().definitions.insert(value.id, expression);
        self.push(Statement::Let(value.id, expression));
        value
    }

    /// A variable that is not declared yet: a parameter, or one for `Declare` or `Call`.
    pub fn variable(&self, name: Name, ty: Ty, len: Option<u32>, binding: Binding) -> VariableId {
        let function = &mut self.0.borrow_mut().function;
        let id = VariableId(function.variables.len() as u32);
        function.variables.push(Variable { ty, len, name, binding, record: None });
        if binding != Binding::Local {
            function.parameters.push(id);
        }
        id
    }

    /// Declares a local variable with these elements, or with zeros if there are none.
    pub fn declare(&self, name: Name, ty: Ty, len: Option<u32>, elements: &[Val]) -> VariableId {
        let variable = self.variable(name, ty, len, Binding::Local);
        self.push(Statement::Declare(variable, elements.iter().map(|value| value.id).collect()));
        variable
    }

    pub fn rename(&self, variable: VariableId, name: Name) {
        self.0.borrow_mut().function.variables[variable.0 as usize].name = name;
    }

    pub fn store(&self, place: Place, value: Val) {
        self.push(Statement::Store(place, value.id));
    }

    /// One instruction on all the lanes; gives each lane's low word and its carry or high word.
    pub fn carry<const N: usize>(&self, op: CarryOp, lanes: [[Val; 2]; N]) -> [[Val<'_>; 2]; N] {
        let results = lanes.map(|lane| lane.map(|operand| self.scalar(operand.ty(), None)));
        let ids = |lane: &[Val; 2]| lane.map(|value| value.id);
        let lane = |(from, to)| CarryLane { operands: ids(from), results: ids(to) };
        self.push(Statement::Carry(op, lanes.iter().zip(&results).map(lane).collect()));
        results
    }

    pub fn when(&self, condition: Val, body: impl FnOnce()) {
        match condition.known() {
            Some(0) => {}
            Some(_) => body(),
            None => self.push(Statement::If(condition.id, self.block(body))),
        }
    }

    pub fn repeat<'f>(
        &'f self,
        end: Val,
        max_trips: u32,
        descending: bool,
        body: impl FnOnce(Val<'f>),
    ) {
        let counter = self.scalar(Ty::U32, None).named("i");
        let body = self.block(|| body(counter));
        self.push(Statement::Loop(Loop {
            counter: counter.id,
            end: end.id,
            max_trips,
            descending,
            body,
        }));
    }

    /// How many scalars have been made, which bounds the work done so far.
    pub fn scalars(&self) -> usize {
        self.0.borrow().function.scalars.len()
    }

    pub fn finish(&self, name: String, results: Vec<Item>) -> Function {
        let mut function = Function { name, results, ..self.0.take().function };
        function.prune();
        function
    }

    fn block(&self, fill: impl FnOnce()) -> Vec<Statement> {
        let outer = mem::take(&mut self.0.borrow_mut().function.body);
        fill();
        mem::replace(&mut self.0.borrow_mut().function.body, outer)
    }

    fn scalar(&self, ty: Ty, constant: Option<u64>) -> Val<'_> {
        let scalars = &mut self.0.borrow_mut().function.scalars;
        scalars.push(Scalar { ty, constant, name: None });
        self.value(Id(scalars.len() as u32 - 1))
    }

    pub fn value(&self, id: Id) -> Val<'_> {
        Val { id, builder: self }
    }

    fn fold(&self, ty: Ty, expression: Expression) -> Option<Val<'_>> {
        let bits = expression.fold(ty, |id| self.value(id).ty(), |id| self.value(id).known())?;
        let from_program =
            ty != Ty::Bool && expression.operands().any(|id| self.value(id).is_literal());
        Some(if from_program { self.literal(ty, bits) } else { self.constant(ty, bits) })
    }
}

/// A scalar, or a number that takes the type of the other operand.
pub trait Operand<'f>: Copy {
    fn value(self, builder: &'f Builder, ty: Ty) -> Val<'f>;
}

impl<'f> Operand<'f> for Val<'f> {
    fn value(self, _: &'f Builder, ty: Ty) -> Val<'f> {
        assert_eq!(self.ty(), ty, "the limb IR has no implicit conversions");
        self
    }
}

impl<'f> Operand<'f> for u32 {
    fn value(self, builder: &'f Builder, ty: Ty) -> Val<'f> {
        builder.constant(ty, self.into())
    }
}

impl<'f> Val<'f> {
    pub fn ty(self) -> Ty {
        self.builder.0.borrow().function.scalar(self.id).ty
    }

    /// The bits, if it is a constant.
    pub fn known(self) -> Option<u64> {
        self.builder.0.borrow().function.scalar(self.id).constant
    }

    /// Whether it is this constant, and not a literal of the program.
    pub fn is(self, bits: u64) -> bool {
        self.known() == Some(bits) && !self.is_literal()
    }

    fn is_literal(self) -> bool {
        self.builder.0.borrow().literals.contains(&self.id)
    }

    pub fn definition(self) -> Option<Expression> {
        self.builder.0.borrow().definitions.get(&self.id).copied()
    }

    /// Gives it a name, unless it has one.
    pub fn named(self, name: impl Into<Name>) -> Self {
        let scalars = &mut self.builder.0.borrow_mut().function.scalars;
        scalars[self.id.0 as usize].name.get_or_insert(name.into());
        self
    }

    /// A name for libraries only. In a kernel, it would change the shaders of saved findings.
    pub fn hinted(self, name: &'static str) -> Self {
        if self.builder.is_in_library() { self.named(name) } else { self }
    }

    pub fn renamed(self, name: impl Into<Name>) -> Self {
        self.builder.0.borrow_mut().function.scalars[self.id.0 as usize].name = Some(name.into());
        self
    }

    /// A constant of the same type.
    pub fn like(self, bits: u64) -> Self {
        self.builder.constant(self.ty(), bits)
    }

    pub fn unary(self, op: Unary) -> Self {
        self.builder.define(self.ty(), Expression::Unary(op, self.id))
    }

    pub fn binary(self, op: Binary, other: impl Operand<'f>) -> Self {
        let is_shift = matches!(op, Binary::Shl | Binary::Shr);
        let other = other.value(self.builder, if is_shift { Ty::U32 } else { self.ty() });
        let ty = if op.is_comparison() { Ty::Bool } else { self.ty() };
        self.identity(op, other)
            .unwrap_or_else(|| self.builder.define(ty, Expression::Binary(op, self.id, other.id)))
    }

    fn identity(self, op: Binary, other: Self) -> Option<Self> {
        use Binary::{Add, And, Mul, Ne, Or, Shl, Shr, Sub, Xor};
        let (a, b, ones) = (self, other, self.ty().mask());
        match op {
            Add | Or | Xor | Sub | Shl | Shr if b.is(0) => Some(a),
            Add | Or | Xor if a.is(0) => Some(b),
            And | Mul | Shl | Shr if a.is(0) => Some(a),
            And | Mul if b.is(0) => Some(b),
            Mul if b.is(1) => Some(a),
            And if b.is(ones) => Some(a),
            And if a.is(ones) => Some(b),
            Or if a.is(ones) => Some(a),
            Or if b.is(ones) => Some(b),
            Ne if b.is(0) => match a.definition()? {
                Expression::Cast(id) => Some(self.builder.value(id)).filter(|c| c.ty() == Ty::Bool),
                _ => None,
            },
            _ => None,
        }
    }

    /// `yes` if this condition holds, else `no`.
    pub fn select(self, yes: Self, no: impl Operand<'f>) -> Self {
        let no = no.value(self.builder, yes.ty());
        match self.known() {
            Some(0) => no,
            Some(_) => yes,
            None if yes.id == no.id => yes,
            None => self.builder.define(yes.ty(), Expression::Select(self.id, yes.id, no.id)),
        }
    }

    pub fn cast(self, ty: Ty) -> Self {
        if self.ty() == ty { self } else { self.builder.define(ty, Expression::Cast(self.id)) }
    }

    pub fn signed(self) -> Self {
        self.cast(self.ty().signed())
    }

    pub fn unsigned(self) -> Self {
        self.cast(self.ty().unsigned())
    }
}

macro_rules! binary_methods {
    ($($method:ident $op:ident,)*) => {
        impl<'f> Val<'f> {$(
            pub fn $method(self, other: impl Operand<'f>) -> Self {
                self.binary(Binary::$op, other)
            }
        )*}
    };
}

binary_methods!(eq Eq, ne Ne, lt Lt, gt Gt, ge Ge, min Min,);

macro_rules! binary_operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl<'f, T: Operand<'f>> $trait<T> for Val<'f> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Binary::$op, other)
            }
        }
    )*};
}

binary_operators! {
    Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Rem,
    BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr Shr,
}

impl Not for Val<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}
