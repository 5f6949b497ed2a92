//! The op table: the one place where an op is declared.

use std::{fmt, str::FromStr};

use crate::{Error, Flag, Flags, Signature};

/// How an op is written in a `.ll` file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Syntax {
    /// An instruction keyword.
    Keyword,
    /// A call of `@llvm.NAME`.
    Llvm,
    /// A call of `@limbwise.NAME`, for what other IRs have and LLVM lacks.
    Limbwise,
}

/// Operands at which languages disagree about an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Edge {
    /// The divisor is zero: undefined behaviour.
    UnsignedDivision,
    /// The divisor is zero, or the most negative number is divided by -1: undefined behaviour.
    SignedDivision,
    /// The last operand, a shift count, is the width or more: poison.
    ShiftCount,
    /// The last two operands, an offset and a count, add up to more than the width: poison.
    BitField,
}

/// A group of ops that are emulated by similar code, and so tend to fail together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Family {
    /// Addition and subtraction, with their carries, overflows and saturation.
    Add,
    /// Multiplication.
    Multiply,
    /// Division and remainder.
    Divide,
    /// Shifts and funnel shifts.
    Shift,
    /// Bitwise logic and selection.
    Logic,
    /// Comparisons, minimum, maximum and absolute value.
    Compare,
    /// Bit counts, reversals and bit fields.
    Bits,
    /// Changes of width.
    Cast,
}

struct Row {
    name: &'static str,
    syntax: Syntax,
    signature: Signature,
    family: Family,
    flags: Flags,
    edge: Option<Edge>,
    summary: &'static str,
}

macro_rules! ops {
    (@edge) => { None };
    (@edge $edge:ident) => { Some(Edge::$edge) };
    ($(#[doc = $summary:literal]
       $op:ident $name:literal $syntax:ident $signature:ident $family:ident
       [$($flag:ident)*] $($edge:ident)?;)*) => {
        /// An operation on integers. The operands are called `a`, `b`, `c` and `d`, and the width `N`.
        ///
        /// Later releases may add ops. To be told of them, match with a last wildcard arm under
        /// `#[deny(clippy::wildcard_enum_match_arm)]`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Op {
            $(#[doc = $summary] $op,)*
        }

        impl Op {
            /// Every op.
            pub const ALL: &[Op] = &[$(Op::$op,)*];
        }

        static TABLE: &[Row] = &[$(Row {
            name: $name,
            syntax: Syntax::$syntax,
            signature: Signature::$signature,
            family: Family::$family,
            flags: Flags::NONE$(.with(Flag::$flag))*,
            edge: ops!(@edge $($edge)?),
            summary: $summary,
        },)*];
    };
}

ops! {
    /// `a + b`, wrapped.
    Add "add" Keyword Binary Add [Nuw Nsw];
    /// `a - b`, wrapped.
    Sub "sub" Keyword Binary Add [Nuw Nsw];
    /// `a * b`, wrapped.
    Mul "mul" Keyword Binary Multiply [Nuw Nsw];
    /// The unsigned quotient.
    Udiv "udiv" Keyword Binary Divide [Exact] UnsignedDivision;
    /// The signed quotient, rounded towards zero.
    Sdiv "sdiv" Keyword Binary Divide [Exact] SignedDivision;
    /// The unsigned remainder.
    Urem "urem" Keyword Binary Divide [] UnsignedDivision;
    /// The signed remainder, with the sign of `a`.
    Srem "srem" Keyword Binary Divide [] SignedDivision;
    /// The signed remainder, with the sign of `b`.
    Smod "smod" Limbwise Binary Divide [] SignedDivision;
    /// `a` shifted left by `b`.
    Shl "shl" Keyword Binary Shift [Nuw Nsw] ShiftCount;
    /// `a` shifted right by `b`, filled with zeros.
    Lshr "lshr" Keyword Binary Shift [Exact] ShiftCount;
    /// `a` shifted right by `b`, filled with its sign bit.
    Ashr "ashr" Keyword Binary Shift [Exact] ShiftCount;
    /// Bitwise and.
    And "and" Keyword Binary Logic [];
    /// Bitwise or.
    Or "or" Keyword Binary Logic [Disjoint];
    /// Bitwise exclusive or.
    Xor "xor" Keyword Binary Logic [];
    /// The low bits of `a`.
    Trunc "trunc" Keyword Narrow Cast [Nuw Nsw];
    /// `a` widened with zeros.
    Zext "zext" Keyword Widen Cast [Nneg];
    /// `a` widened with its sign bit.
    Sext "sext" Keyword Widen Cast [];
    /// `a == b`.
    IcmpEq "icmp.eq" Keyword Compare Compare [SameSign];
    /// `a != b`.
    IcmpNe "icmp.ne" Keyword Compare Compare [SameSign];
    /// `a < b`, unsigned.
    IcmpUlt "icmp.ult" Keyword Compare Compare [SameSign];
    /// `a <= b`, unsigned.
    IcmpUle "icmp.ule" Keyword Compare Compare [SameSign];
    /// `a > b`, unsigned.
    IcmpUgt "icmp.ugt" Keyword Compare Compare [SameSign];
    /// `a >= b`, unsigned.
    IcmpUge "icmp.uge" Keyword Compare Compare [SameSign];
    /// `a < b`, signed.
    IcmpSlt "icmp.slt" Keyword Compare Compare [SameSign];
    /// `a <= b`, signed.
    IcmpSle "icmp.sle" Keyword Compare Compare [SameSign];
    /// `a > b`, signed.
    IcmpSgt "icmp.sgt" Keyword Compare Compare [SameSign];
    /// `a >= b`, signed.
    IcmpSge "icmp.sge" Keyword Compare Compare [SameSign];
    /// `b` if `a` is 1, else `c`. Poison in the arm that is not chosen does not spread.
    Select "select" Keyword Choose Logic [];
    /// `a`, or an unspecified value that is not poison if `a` is poison or `undef`.
    Freeze "freeze" Keyword Unary Logic [];
    /// The absolute value; the most negative number stays as it is.
    Abs "abs" Llvm Unary Compare [MinPoison];
    /// The signed minimum.
    Smin "smin" Llvm Binary Compare [];
    /// The signed maximum.
    Smax "smax" Llvm Binary Compare [];
    /// The unsigned minimum.
    Umin "umin" Llvm Binary Compare [];
    /// The unsigned maximum.
    Umax "umax" Llvm Binary Compare [];
    /// -1, 0 or 1 as `a` is below, equal to or above `b`, signed.
    Scmp "scmp" Llvm ThreeWay Compare [];
    /// -1, 0 or 1 as `a` is below, equal to or above `b`, unsigned.
    Ucmp "ucmp" Llvm ThreeWay Compare [];
    /// The bits in reverse order.
    Bitreverse "bitreverse" Llvm Unary Bits [];
    /// The bytes in reverse order.
    Bswap "bswap" Llvm BytePairs Bits [];
    /// The number of set bits.
    Ctpop "ctpop" Llvm Unary Bits [];
    /// The number of leading zeros; `N` for zero.
    Ctlz "ctlz" Llvm Unary Bits [ZeroPoison];
    /// The number of trailing zeros; `N` for zero.
    Cttz "cttz" Llvm Unary Bits [ZeroPoison];
    /// The high half of `a:b` shifted left by `c` modulo `N`.
    Fshl "fshl" Llvm Ternary Shift [];
    /// The low half of `a:b` shifted right by `c` modulo `N`.
    Fshr "fshr" Llvm Ternary Shift [];
    /// The low half of the carry-less product.
    Clmul "clmul" Llvm Binary Multiply [];
    /// The high half of the unsigned product.
    Umulh "umulh" Llvm Binary Multiply [];
    /// The high half of the signed product.
    Smulh "smulh" Llvm Binary Multiply [];
    /// `a + b`, and whether it wraps as unsigned.
    UaddOverflow "uadd.with.overflow" Llvm Overflow Add [];
    /// `a + b`, and whether it wraps as signed.
    SaddOverflow "sadd.with.overflow" Llvm Overflow Add [];
    /// `a - b`, and whether it wraps as unsigned.
    UsubOverflow "usub.with.overflow" Llvm Overflow Add [];
    /// `a - b`, and whether it wraps as signed.
    SsubOverflow "ssub.with.overflow" Llvm Overflow Add [];
    /// `a * b`, and whether it wraps as unsigned.
    UmulOverflow "umul.with.overflow" Llvm Overflow Multiply [];
    /// `a * b`, and whether it wraps as signed.
    SmulOverflow "smul.with.overflow" Llvm Overflow Multiply [];
    /// `a + b`, clamped to the unsigned range.
    UaddSat "uadd.sat" Llvm Binary Add [];
    /// `a + b`, clamped to the signed range.
    SaddSat "sadd.sat" Llvm Binary Add [];
    /// `a - b`, clamped to the unsigned range.
    UsubSat "usub.sat" Llvm Binary Add [];
    /// `a - b`, clamped to the signed range.
    SsubSat "ssub.sat" Llvm Binary Add [];
    /// `a` shifted left by `b`, clamped to the unsigned range.
    UshlSat "ushl.sat" Llvm Binary Shift [] ShiftCount;
    /// `a` shifted left by `b`, clamped to the signed range.
    SshlSat "sshl.sat" Llvm Binary Shift [] ShiftCount;
    /// `a + b + c` for a carry bit `c`, and the carry out.
    Addc "addc" Limbwise Carry Add [];
    /// `a - b - c` for a borrow bit `c`, and the borrow out.
    Subb "subb" Limbwise Carry Add [];
    /// The `c` bits of `a` from bit `b` up, widened with zeros; 0 if `c` is 0.
    Ubfe "ubfe" Limbwise Ternary Bits [] BitField;
    /// The `c` bits of `a` from bit `b` up, widened with their top bit; 0 if `c` is 0.
    Sbfe "sbfe" Limbwise Ternary Bits [] BitField;
    /// `a` with its `d` bits from bit `c` up replaced by the low bits of `b`.
    Bfi "bfi" Limbwise Quaternary Bits [] BitField;
}

impl Op {
    fn row(self) -> &'static Row {
        &TABLE[self as usize]
    }

    /// The name without a namespace or a type, such as `add`, `icmp.slt` or `uadd.sat`.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// How the op is written in a `.ll` file.
    pub fn syntax(self) -> Syntax {
        self.row().syntax
    }

    /// The types of its operands and results.
    pub fn signature(self) -> Signature {
        self.row().signature
    }

    /// The group that it belongs to.
    pub fn family(self) -> Family {
        self.row().family
    }

    /// The flags that it may carry.
    pub fn flags(self) -> Flags {
        self.row().flags
    }

    /// The operands for which it has no value, if there are any.
    pub fn edge(self) -> Option<Edge> {
        self.row().edge
    }

    /// Its meaning in one line of Markdown.
    pub fn summary(self) -> &'static str {
        self.row().summary.trim_start()
    }

    /// Reads an op with its flags after dots, such as `add.nsw` or `icmp.samesign.slt`. It may start
    /// with its namespace.
    pub fn parse_with_flags(text: &str) -> Result<(Self, Flags), Error> {
        let bare = text.strip_prefix("llvm.").or(text.strip_prefix("limbwise.")).unwrap_or(text);
        let (mut words, mut flags) = (Vec::new(), Flags::NONE);
        for word in bare.split('.') {
            match Flag::from_name(word) {
                Some(flag) if !words.is_empty() => flags = flags.with(flag),
                _ => words.push(word),
            }
        }
        Ok((words.join(".").parse()?, flags))
    }
}

impl FromStr for Op {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let op = Self::ALL.iter().find(|op| op.name() == name);
        op.copied().ok_or_else(|| Error::UnknownOp(name.to_owned()))
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
