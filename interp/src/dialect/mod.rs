//! The edge rules of other languages, each defined as a rewrite to LLVM's.

mod guards;

use std::{fmt, str::FromStr};

use crate::{Attributes, Definition, Error, Flag, Instruction, Op, Program};
use guards::Guards;

/// A language's rules for a zero divisor, the most negative number divided by -1, an oversized shift
/// and a bit field out of range.
///
/// A [`Program`] always has LLVM's meaning. One that was written with another in mind is
/// [rewritten](Self::rewrite), so that nothing else needs to know of dialects.
///
/// ```
/// use limbwise_interp::{Dialect, Flags, Op, Outcome, Program, Value, Width};
///
/// let i32 = Width::new(32)?;
/// let divide = Program::of_op(Op::Udiv, Flags::NONE, i32, None)?;
/// let by_zero = [22, 0].map(|number| Value::from_u64(i32, number));
/// assert_eq!(divide.eval(&by_zero)?, [Outcome::Ub]);
/// assert_eq!(Dialect::Wgsl.rewrite(&divide)?.eval(&by_zero)?, [Outcome::Value(by_zero[0])]);
/// # Ok::<(), limbwise_interp::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// LLVM IR.
    #[default]
    Llvm,
    /// SPIR-V, without Vulkan's further limit on remainders.
    Spirv,
    /// SMT-LIB's theory of bit vectors.
    Smtlib,
    /// WGSL at run time.
    Wgsl,
    /// WebAssembly, whose traps are [`Outcome::Ub`](crate::Outcome::Ub).
    Wasm,
}

impl Dialect {
    /// Every dialect.
    pub const ALL: &[Self] = &[Self::Llvm, Self::Spirv, Self::Smtlib, Self::Wgsl, Self::Wasm];

    /// The name in a `; dialect:` line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Llvm => "llvm",
            Self::Spirv => "spirv",
            Self::Smtlib => "smtlib",
            Self::Wgsl => "wgsl",
            Self::Wasm => "wasm",
        }
    }

    /// The program with explicit guards whose outcomes are those that `program` has in this dialect.
    ///
    /// Outside `llvm`, it is an error to use `poison`, an attribute or a flag, apart from SPIR-V's
    /// wrap flags.
    pub fn rewrite(self, program: &Program) -> Result<Program, Error> {
        if self == Self::Llvm {
            return Ok(program.clone());
        }
        self.check(program)?;
        program.map_instructions(|builder, instruction, operands| {
            Guards { dialect: self, builder }.apply(instruction, operands)
        })
    }

    fn check(self, program: &Program) -> Result<(), Error> {
        let lacks = |what: String| Err(Error::NotInDialect(self, what));
        let instructions = program.instructions();
        for instruction in instructions {
            if let Some(flag) =
                instruction.flags().iter().find(|flag| !self.has(instruction.op(), *flag))
            {
                return lacks(format!("`{flag}` on `{}`", instruction.op()));
            }
        }
        // Only uses count: text builds a struct by inserting its fields into `poison`.
        let mut used = instructions.iter().flat_map(Instruction::operands).chain(program.results());
        if used.any(|value| *program.definition(*value) == Definition::Poison) {
            return lacks("`poison`".to_owned());
        }
        let of_calls = instructions
            .iter()
            .flat_map(|i| i.operand_attributes.iter().chain([&i.result_attributes]));
        let mut attributes =
            of_calls.chain(&program.parameter_attributes).chain([&program.result_attributes]);
        if attributes.all(Attributes::is_empty) {
            Ok(())
        } else {
            lacks("`noundef` or `range`".to_owned())
        }
    }

    /// `NoUnsignedWrap` and `NoSignedWrap`.
    fn has(self, op: Op, flag: Flag) -> bool {
        self == Self::Spirv && op != Op::Trunc && matches!(flag, Flag::Nuw | Flag::Nsw)
    }
}

impl FromStr for Dialect {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let dialect = Self::ALL.iter().find(|dialect| dialect.name().eq_ignore_ascii_case(name));
        dialect.copied().ok_or_else(|| Error::UnknownDialect(name.to_owned()))
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
