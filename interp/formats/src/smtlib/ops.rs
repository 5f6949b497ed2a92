//! Each op and flag as SMT-LIB terms. Overflow is stated by widening, not by the interpreter's tests
//! of bits, so that a solver is a second opinion.

use limbwise_interp::{Edge, Flag, Instruction, Op};

const ZERO: &str = "zero_extend";
const SIGN: &str = "sign_extend";

/// An instruction on operands that are names or literals.
pub struct Applied<'a> {
    instruction: &'a Instruction,
    n: u32,
    /// Padded with the first.
    operands: [&'a str; 4],
}

impl<'a> Applied<'a> {
    pub fn new(instruction: &'a Instruction, operands: &[&'a str]) -> Self {
        let operands = [0, 1, 2, 3].map(|position| *operands.get(position).unwrap_or(&operands[0]));
        Self { instruction, n: instruction.width().bits(), operands }
    }

    #[deny(clippy::wildcard_enum_match_arm)]
    pub fn results(&self) -> Vec<String> {
        let (n, [a, b, c, d]) = (self.n, self.operands);
        let to = self.instruction.target().map_or(n, |to| to.bits());
        let (zero, ones) = (self.number(0), format!("(bvnot {})", self.number(0)));
        let plain = |op: &str| format!("({op} {a} {b})");
        let test = |op: &str| bit(&plain(op));
        let choose = |op: &str| format!("(ite {} {a} {b})", plain(op));
        let order = |less| {
            format!(
                "(ite ({less} {a} {b}) (bvnot (_ bv0 {to})) (ite (= {a} {b}) (_ bv0 {to}) (_ bv1 {to})))"
            )
        };
        let flagged =
            |op, extend| vec![plain(op), bit(&format!("(not {})", self.fits(op, extend)))];
        let saturate = |op, extend, limit: &str| {
            format!("(ite {} {} {limit})", self.fits(op, extend), plain(op))
        };
        let limit = format!("(ite (bvslt {a} {zero}) {min} (bvnot {min}))", min = self.min());
        let carrying = |op| {
            let wide =
                format!("({op} ({op} ((_ {ZERO} 1) {a}) ((_ {ZERO} 1) {b})) ((_ {ZERO} {n}) {c}))");
            vec![bits(&wide, 0, n), bits(&wide, n, 1)]
        };
        let funnel = |op| {
            format!("({op} (concat {a} {b}) ((_ {ZERO} {n}) (bvurem {c} {})))", self.number(n))
        };
        let low_bits = |count| format!("(bvnot (bvshl {ones} {count}))");
        let first_set = |positions: &mut dyn Iterator<Item = u32>| {
            let test =
                |(zeros, at)| format!("(ite (= {} #b1) {} ", bits(a, at, 1), self.number(zeros));
            format!(
                "{}{}{}",
                (0..).zip(positions).map(test).collect::<String>(),
                self.number(n),
                ")".repeat(n as usize)
            )
        };
        vec![match self.instruction.op() {
            Op::Add => plain("bvadd"),
            Op::Sub => plain("bvsub"),
            Op::Mul => plain("bvmul"),
            Op::Udiv => plain("bvudiv"),
            Op::Sdiv => plain("bvsdiv"),
            Op::Urem => plain("bvurem"),
            Op::Srem => plain("bvsrem"),
            Op::Smod => plain("bvsmod"),
            Op::Shl => plain("bvshl"),
            Op::Lshr => plain("bvlshr"),
            Op::Ashr => plain("bvashr"),
            Op::And => plain("bvand"),
            Op::Or => plain("bvor"),
            Op::Xor => plain("bvxor"),
            Op::Trunc => bits(a, 0, to),
            Op::Zext => format!("((_ {ZERO} {}) {a})", to - n),
            Op::Sext => format!("((_ {SIGN} {}) {a})", to - n),
            Op::IcmpEq => test("="),
            Op::IcmpNe => test("distinct"),
            Op::IcmpUlt => test("bvult"),
            Op::IcmpUle => test("bvule"),
            Op::IcmpUgt => test("bvugt"),
            Op::IcmpUge => test("bvuge"),
            Op::IcmpSlt => test("bvslt"),
            Op::IcmpSle => test("bvsle"),
            Op::IcmpSgt => test("bvsgt"),
            Op::IcmpSge => test("bvsge"),
            Op::Select => format!("(ite (= {a} #b1) {b} {c})"),
            Op::Freeze => a.to_owned(),
            Op::Abs => format!("(ite (bvslt {a} {zero}) (bvneg {a}) {a})"),
            Op::Smin => choose("bvslt"),
            Op::Smax => choose("bvsgt"),
            Op::Umin => choose("bvult"),
            Op::Umax => choose("bvugt"),
            Op::Scmp => order("bvslt"),
            Op::Ucmp => order("bvult"),
            Op::Bitreverse => fold("concat", (0..n).map(|at| bits(a, at, 1))),
            Op::Bswap => fold("concat", (0..n / 8).map(|at| bits(a, at * 8, 8))),
            Op::Ctpop => {
                fold("bvadd", (0..n).map(|at| format!("((_ {ZERO} {}) {})", n - 1, bits(a, at, 1))))
            }
            Op::Ctlz => first_set(&mut (0..n).rev()),
            Op::Cttz => first_set(&mut (0..n)),
            Op::Fshl => bits(&funnel("bvshl"), n, n),
            Op::Fshr => bits(&funnel("bvlshr"), 0, n),
            Op::Clmul => {
                let row = |at| {
                    format!(
                        "(ite (= {} #b1) (bvshl {a} {}) {zero})",
                        bits(b, at, 1),
                        self.number(at)
                    )
                };
                fold("bvxor", (0..n).map(row))
            }
            Op::Umulh => bits(&self.wide("bvmul", ZERO), n, n),
            Op::Smulh => bits(&self.wide("bvmul", SIGN), n, n),
            Op::UaddOverflow => return flagged("bvadd", ZERO),
            Op::SaddOverflow => return flagged("bvadd", SIGN),
            Op::UsubOverflow => return flagged("bvsub", ZERO),
            Op::SsubOverflow => return flagged("bvsub", SIGN),
            Op::UmulOverflow => return flagged("bvmul", ZERO),
            Op::SmulOverflow => return flagged("bvmul", SIGN),
            Op::UaddSat => saturate("bvadd", ZERO, &ones),
            Op::SaddSat => saturate("bvadd", SIGN, &limit),
            Op::UsubSat => saturate("bvsub", ZERO, &zero),
            Op::SsubSat => saturate("bvsub", SIGN, &limit),
            Op::UshlSat => saturate("bvshl", ZERO, &ones),
            Op::SshlSat => saturate("bvshl", SIGN, &limit),
            Op::Addc => return carrying("bvadd"),
            Op::Subb => return carrying("bvsub"),
            Op::Ubfe => format!("(bvand (bvlshr {a} {b}) {})", low_bits(c)),
            Op::Sbfe => format!(
                "(bvashr (bvshl (bvlshr {a} {b}) {above}) {above})",
                above = format!("(bvsub {} {c})", self.number(n))
            ),
            Op::Bfi => format!(
                "(bvor (bvand {a} (bvnot {field})) (bvand (bvshl {b} {c}) {field}))",
                field = format!("(bvshl {} {c})", low_bits(d))
            ),
            _ => unreachable!("`{}` is newer than this writer", self.instruction.op()),
        }]
    }

    /// The conditions without which the result is poison.
    pub fn promises(&self) -> Vec<String> {
        let (n, count) = (self.n, self.instruction.operands().len());
        let last = |back: usize| self.operands[count - back];
        let edge = match self.instruction.op().edge() {
            Some(Edge::ShiftCount) => Some(format!("(bvult {} {})", last(1), self.number(n))),
            Some(Edge::BitField) => {
                let end = format!("(bvadd ((_ {ZERO} 1) {}) ((_ {ZERO} 1) {}))", last(2), last(1));
                Some(format!("(bvule {end} (_ bv{n} {}))", n + 1))
            }
            _ => None,
        };
        self.instruction.flags().iter().map(|flag| self.promise(flag)).chain(edge).collect()
    }

    #[deny(clippy::wildcard_enum_match_arm)]
    fn promise(&self, flag: Flag) -> String {
        let (op, [a, b, ..], zero) = (self.instruction.op(), self.operands, self.number(0));
        let extend = if flag == Flag::Nsw { SIGN } else { ZERO };
        match flag {
            Flag::Nuw | Flag::Nsw => match self.instruction.target().map(|to| to.bits()) {
                Some(to) => format!("(= {a} ((_ {extend} {}) {}))", self.n - to, bits(a, 0, to)),
                None => self.fits(&format!("bv{op}"), extend),
            },
            Flag::Exact if op == Op::Udiv => format!("(= (bvurem {a} {b}) {zero})"),
            Flag::Exact if op == Op::Sdiv => format!("(= (bvsrem {a} {b}) {zero})"),
            Flag::Exact => format!("(= (bvshl (bvlshr {a} {b}) {b}) {a})"),
            Flag::Disjoint => format!("(= (bvand {a} {b}) {zero})"),
            Flag::Nneg => format!("(bvsge {a} {zero})"),
            Flag::SameSign => format!("(= (bvslt {a} {zero}) (bvslt {b} {zero}))"),
            Flag::ZeroPoison => format!("(distinct {a} {zero})"),
            Flag::MinPoison => format!("(distinct {a} {})", self.min()),
            _ => unreachable!("`{flag}` is newer than this writer"),
        }
    }

    /// For a division, the condition without which it is undefined, given where its operands are defined.
    pub fn can_divide(&self, dividend_defined: &str, divisor_defined: &str) -> Option<String> {
        let ([a, b, ..], zero) = (self.operands, self.number(0));
        let no_overflow = match self.instruction.op().edge()? {
            Edge::UnsignedDivision => String::new(),
            Edge::SignedDivision => {
                format!(
                    " (or (distinct {b} (bvnot {zero})) (and {dividend_defined} (distinct {a} {})))",
                    self.min()
                )
            }
            _ => return None,
        };
        Some(format!("(and {divisor_defined} (distinct {b} {zero}){no_overflow})"))
    }

    /// The exact result, at twice the width. A shift count is unsigned, and the width is far enough.
    fn wide(&self, op: &str, extend: &str) -> String {
        let (n, [a, b, ..], size) = (self.n, self.operands, self.number(self.n));
        let second = match op {
            "bvshl" => format!("((_ {ZERO} {n}) (ite (bvult {b} {size}) {b} {size}))"),
            _ => format!("((_ {extend} {n}) {b})"),
        };
        format!("({op} ((_ {extend} {n}) {a}) {second})")
    }

    fn fits(&self, op: &str, extend: &str) -> String {
        let (n, [a, b, ..]) = (self.n, self.operands);
        format!("(= {} ((_ {extend} {n}) ({op} {a} {b})))", self.wide(op, extend))
    }

    fn number(&self, number: u32) -> String {
        format!("(_ bv{number} {})", self.n)
    }

    fn min(&self) -> String {
        format!("(bvshl {} {})", self.number(1), self.number(self.n - 1))
    }
}

fn bit(condition: &str) -> String {
    format!("(ite {condition} #b1 #b0)")
}

fn bits(term: &str, from: u32, count: u32) -> String {
    format!("((_ extract {} {from}) {term})", from + count - 1)
}

/// Nested in pairs, since `concat` takes no more.
fn fold(op: &str, terms: impl Iterator<Item = String>) -> String {
    let terms: Vec<_> = terms.collect();
    let rest: String = terms[1..].iter().map(|term| format!(" {term})")).collect();
    format!("{}{}{rest}", format!("({op} ").repeat(terms.len() - 1), terms[0])
}
