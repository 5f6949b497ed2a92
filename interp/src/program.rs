use std::sync::Arc;

use crate::text::Written;
use crate::{Flags, Op, Value, Width};

/// Names one value of one [`Program`]: a parameter, a constant or a result of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueId(pub(crate) u32);

impl ValueId {
    /// The value's position in [`Program::values`], for tables with one entry per value.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a value comes from.
///
/// No release will add a variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    /// The parameter at this position.
    Parameter(usize),
    /// A literal.
    Literal(Value),
    /// The constant `poison`.
    Poison,
    /// The constant `undef`.
    Undef,
    /// A result of an instruction.
    Result {
        /// The position in [`Program::instructions`].
        instruction: usize,
        /// The position among the instruction's results.
        field: usize,
    },
}

/// LLVM's promises about a parameter, a call's argument or a result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Attributes {
    /// Poison or `undef` here is undefined behaviour.
    pub noundef: bool,
    /// A value outside `low..high`, which may wrap, becomes poison. Equal ends hold no value.
    pub range: Option<Box<(Value, Value)>>,
    /// The parameter is poison whatever its argument. No text says so.
    pub(crate) is_poison: bool,
}

impl Attributes {
    /// Whether nothing is promised.
    pub fn is_empty(&self) -> bool {
        !self.noundef && self.range.is_none() && !self.is_poison
    }
}

/// One op, applied to earlier values.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub(crate) op: Op,
    pub(crate) flags: Flags,
    pub(crate) width: Width,
    pub(crate) target: Option<Width>,
    pub(crate) operands: Vec<ValueId>,
    pub(crate) results: Vec<ValueId>,
    /// Empty, or one entry per operand.
    pub(crate) operand_attributes: Vec<Attributes>,
    pub(crate) result_attributes: Attributes,
}

impl Instruction {
    /// The op.
    pub fn op(&self) -> Op {
        self.op
    }

    /// The flags that it carries.
    pub fn flags(&self) -> Flags {
        self.flags
    }

    /// The op's own type: that of its operands, apart from a condition or a carry.
    pub fn width(&self) -> Width {
        self.width
    }

    /// The result type of a cast or a three-way comparison.
    pub fn target(&self) -> Option<Width> {
        self.target
    }

    /// The operands.
    pub fn operands(&self) -> &[ValueId] {
        &self.operands
    }

    /// What a call promises of the argument at this position.
    pub fn operand_attributes(&self, position: usize) -> &Attributes {
        self.operand_attributes.get(position).unwrap_or(&Attributes {
            noundef: false,
            range: None,
            is_poison: false,
        })
    }

    /// What a call promises of its results.
    pub fn result_attributes(&self) -> &Attributes {
        &self.result_attributes
    }

    /// One value per result; two for the ops that also give an overflow or a carry.
    pub fn results(&self) -> &[ValueId] {
        &self.results
    }
}

#[derive(Clone, Debug)]
pub(crate) struct ValueInfo {
    pub width: Width,
    pub definition: Definition,
    pub name: Option<String>,
}

/// A well-typed straight-line function over integers, made by a [`Builder`](crate::Builder) or
/// by parsing text.
///
/// Every value is a scalar: a struct is just its fields, so `extractvalue` and `insertvalue`
/// exist in the text only. Methods that take a [`ValueId`] may panic if it is another program's.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) name: String,
    pub(crate) values: Vec<ValueInfo>,
    pub(crate) parameters: Vec<ValueId>,
    pub(crate) parameter_attributes: Vec<Attributes>,
    pub(crate) instructions: Vec<Instruction>,
    pub(crate) results: Vec<ValueId>,
    pub(crate) result_attributes: Attributes,
    pub(crate) returns_struct: bool,
    pub(crate) written: Option<Arc<Written>>,
}

impl Program {
    /// The function's name, without `@`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text that it was read from, if that says more than the program prints.
    #[doc(hidden)]
    pub fn written(&self) -> Option<&Written> {
        self.written.as_deref()
    }

    /// Whether it was read from a function with branches, vectors, memory or calls.
    #[doc(hidden)]
    pub fn is_flattened(&self) -> bool {
        self.written().is_some_and(|written| written.is_flattened)
    }

    /// The same function, evaluated with poison in place of the arguments at these positions alone.
    #[must_use]
    pub fn with_poison(mut self, positions: &[usize]) -> Self {
        let attributes = self.parameter_attributes.iter_mut().enumerate();
        attributes.for_each(|(at, attributes)| attributes.is_poison = positions.contains(&at));
        self
    }

    /// The positions that [`with_poison`](Self::with_poison) was given.
    #[doc(hidden)]
    pub fn poisoned(&self) -> Vec<usize> {
        (0..self.parameters.len()).filter(|at| self.parameter_attributes[*at].is_poison).collect()
    }

    /// Whether the two differ in nothing but names.
    #[doc(hidden)]
    pub fn is_same_function(&self, other: &Self) -> bool {
        // A constant's position says nothing, and the others' follow from their definitions.
        let same = |a: &[ValueId], b: &[ValueId]| {
            a.iter()
                .map(|it| (self.width(*it), self.definition(*it)))
                .eq(b.iter().map(|it| (other.width(*it), other.definition(*it))))
        };
        let is_alike = |(a, b): (&Instruction, &Instruction)| {
            (a.op, a.flags, a.target, &a.result_attributes)
                == (b.op, b.flags, b.target, &b.result_attributes)
                && (0..a.operands.len())
                    .all(|at| a.operand_attributes(at) == b.operand_attributes(at))
                && same(&a.operands, &b.operands)
        };
        self.instructions.len() == other.instructions.len()
            && (&self.parameter_attributes, &self.result_attributes)
                == (&other.parameter_attributes, &other.result_attributes)
            && same(&self.parameters, &other.parameters)
            && same(&self.results, &other.results)
            && self.instructions.iter().zip(&other.instructions).all(is_alike)
    }

    /// The parameters.
    pub fn parameters(&self) -> &[ValueId] {
        &self.parameters
    }

    /// What is promised about the parameter at `position`. Panics if there is no such parameter.
    pub fn parameter_attributes(&self, position: usize) -> &Attributes {
        &self.parameter_attributes[position]
    }

    /// The instructions, in order of execution.
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// The returned values: one, or one per struct field.
    pub fn results(&self) -> &[ValueId] {
        &self.results
    }

    /// What is promised of the returned values.
    pub fn result_attributes(&self) -> &Attributes {
        &self.result_attributes
    }

    /// Every value, each after the values that it depends on.
    pub fn values(&self) -> impl ExactSizeIterator<Item = ValueId> + DoubleEndedIterator + use<> {
        (0..self.values.len() as u32).map(ValueId)
    }

    /// The type of a value.
    pub fn width(&self, value: ValueId) -> Width {
        self.values[value.index()].width
    }

    /// Where a value comes from.
    pub fn definition(&self, value: ValueId) -> &Definition {
        &self.values[value.index()].definition
    }

    /// The name that a value was given, without `%`.
    pub fn value_name(&self, value: ValueId) -> Option<&str> {
        self.values[value.index()].name.as_deref()
    }

    /// The types of the parameters.
    pub fn parameter_widths(&self) -> impl ExactSizeIterator<Item = Width> + Clone {
        self.parameters.iter().map(|value| self.width(*value))
    }

    /// The types of the returned values.
    pub fn result_widths(&self) -> impl ExactSizeIterator<Item = Width> + Clone {
        self.results.iter().map(|value| self.width(*value))
    }
}
