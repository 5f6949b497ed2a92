//! Intrinsics as plain instructions, for compilers and formats that lack them.

use crate::{Builder, Instruction, Op, Program, Syntax, Value, ValueId, Width};

impl Op {
    /// Whether LLVM 22 lacks it, and would take it for a call.
    #[doc(hidden)]
    pub fn is_lacking_in_llvm(self) -> bool {
        self.syntax() == crate::Syntax::Limbwise || matches!(self, Self::Umulh | Self::Smulh)
    }
}

impl Program {
    /// Replaces the intrinsics that `chosen` picks by plain instructions, in no wider type. The result
    /// gives the same value wherever this program gives one.
    ///
    /// ```
    /// use limbwise_interp::{Flags, Op, Program, Syntax, Width};
    ///
    /// let smod = Program::of_op(Op::Smod, Flags::NONE, Width::new(96)?, None)?;
    /// let plain = smod.expand(|op| op.syntax() == Syntax::Limbwise);
    /// assert!(plain.to_string().contains("srem i96"));
    /// # Ok::<(), limbwise_interp::Error>(())
    /// ```
    pub fn expand(&self, chosen: impl Fn(Op) -> bool) -> Self {
        let expanded = self.map_instructions(|builder, instruction, operands| {
            if instruction.op.syntax() == Syntax::Keyword || !chosen(instruction.op) {
                return builder.repeat(instruction, operands);
            }
            Ok(Plain { builder, width: instruction.width }.expand(instruction, operands))
        });
        expanded.expect("the types are those of the original")
    }
}

struct Plain<'a> {
    builder: &'a mut Builder,
    width: Width,
}

/// Builds nested ops, written as `Op(operand, ...)`.
macro_rules! ops {
    ($plain:ident, $op:ident($($operand:tt $(($($inner:tt)*))?),*)) => {{
        let operands = [$(ops!($plain, $operand $(($($inner)*))?)),*];
        $plain.op(Op::$op, &operands)
    }};
    ($plain:ident, $number:literal) => { $plain.number($number) };
    ($plain:ident, $value:ident) => { $value };
}

impl Plain<'_> {
    #[rustfmt::skip] // One line per op is easier to check by eye.
    fn expand(&mut self, instruction: &Instruction, operands: &[ValueId]) -> Vec<ValueId> {
        let [a, b, c, d] = std::array::from_fn(|position| operands[position % operands.len()]);
        let (s, op) = (self, instruction.op);
        let (n, ones) = (s.number(s.bits()), s.mask(|_| true));
        vec![match op {
            Op::Smod => {
                let rem = ops!(s, Srem(a, b));
                ops!(s, Select(And(IcmpNe(rem, 0), IcmpSlt(Xor(rem, b), 0)), Add(rem, b), rem))
            }
            Op::Abs => ops!(s, Select(IcmpSlt(a, 0), Sub(0, a), a)),
            Op::Smin => ops!(s, Select(IcmpSlt(a, b), a, b)),
            Op::Smax => ops!(s, Select(IcmpSgt(a, b), a, b)),
            Op::Umin => ops!(s, Select(IcmpUlt(a, b), a, b)),
            Op::Umax => ops!(s, Select(IcmpUgt(a, b), a, b)),
            Op::Scmp => s.three_way(Op::IcmpSlt, a, b, instruction.target),
            Op::Ucmp => s.three_way(Op::IcmpUlt, a, b, instruction.target),
            Op::Bitreverse => s.reverse(a, 1),
            Op::Bswap => s.reverse(a, 8),
            Op::Ctpop => s.count_ones(a),
            Op::Ctlz => s.leading_zeros(a),
            Op::Cttz => { let below = ops!(s, And(Xor(a, ones), Sub(a, 1))); s.count_ones(below) }
            Op::Fshl if s.bits() == 1 => a,
            Op::Fshr if s.bits() == 1 => b,
            Op::Fshl => { let c = ops!(s, Urem(c, n)); ops!(s, Or(Shl(a, c), Lshr(Lshr(b, 1), Sub(Sub(n, 1), c)))) }
            Op::Fshr => { let c = ops!(s, Urem(c, n)); ops!(s, Or(Shl(Shl(a, 1), Sub(Sub(n, 1), c)), Lshr(b, c))) }
            Op::Clmul => s.carryless_product(a, b),
            Op::Umulh => s.high_product(a, b),
            Op::Smulh => s.signed_high_product(a, b),
            Op::UaddOverflow | Op::SaddOverflow | Op::UsubOverflow | Op::SsubOverflow | Op::UmulOverflow
            | Op::SmulOverflow => return s.overflowing(op, a, b).into(),
            Op::UaddSat => { let [sum, wraps] = s.overflowing(Op::UaddOverflow, a, b); ops!(s, Select(wraps, ones, sum)) }
            Op::UsubSat => ops!(s, Select(IcmpUlt(a, b), 0, Sub(a, b))),
            Op::SaddSat => { let sum = s.overflowing(Op::SaddOverflow, a, b); s.clamp(sum, a) }
            Op::SsubSat => { let difference = s.overflowing(Op::SsubOverflow, a, b); s.clamp(difference, a) }
            Op::UshlSat => { let r = ops!(s, Shl(a, b)); ops!(s, Select(IcmpNe(Lshr(r, b), a), ones, r)) }
            Op::SshlSat => { let r = ops!(s, Shl(a, b)); let wraps = ops!(s, IcmpNe(Ashr(r, b), a)); s.clamp([r, wraps], a) }
            Op::Addc => return s.with_carry(Op::UaddOverflow, a, b, c),
            Op::Subb => return s.with_carry(Op::UsubOverflow, a, b, c),
            // An empty field would shift by the whole width, in the arm that is not chosen.
            Op::Ubfe => ops!(s, Select(IcmpEq(c, 0), 0, Lshr(Shl(Lshr(a, b), Sub(n, c)), Sub(n, c)))),
            Op::Sbfe => ops!(s, Select(IcmpEq(c, 0), 0, Ashr(Shl(Lshr(a, b), Sub(n, c)), Sub(n, c)))),
            Op::Bfi => ops!(s, Select(IcmpEq(d, 0), a, Xor(a, And(Xor(a, Shl(b, c)), Shl(Lshr(ones, Sub(n, d)), c))))),
            Op::Add | Op::Sub | Op::Mul | Op::Udiv | Op::Sdiv | Op::Urem | Op::Srem | Op::Shl | Op::Lshr | Op::Ashr
            | Op::And | Op::Or | Op::Xor | Op::Trunc | Op::Zext | Op::Sext | Op::IcmpEq | Op::IcmpNe | Op::IcmpUlt
            | Op::IcmpUle | Op::IcmpUgt | Op::IcmpUge | Op::IcmpSlt | Op::IcmpSle | Op::IcmpSgt | Op::IcmpSge
            | Op::Select | Op::Freeze => unreachable!("`{op}` is a plain instruction"),
        }]
    }

    fn overflowing(&mut self, op: Op, a: ValueId, b: ValueId) -> [ValueId; 2] {
        let wrapping = match op {
            Op::UaddOverflow | Op::SaddOverflow => Op::Add,
            Op::UsubOverflow | Op::SsubOverflow => Op::Sub,
            _ => Op::Mul,
        };
        let r = self.op(wrapping, &[a, b]);
        let wraps = match op {
            Op::UaddOverflow => ops!(self, IcmpUlt(r, a)),
            Op::SaddOverflow => ops!(self, IcmpSlt(And(Xor(r, a), Xor(r, b)), 0)),
            Op::UsubOverflow => ops!(self, IcmpUlt(a, b)),
            Op::SsubOverflow => ops!(self, IcmpSlt(And(Xor(a, b), Xor(r, a)), 0)),
            Op::UmulOverflow => {
                let high = self.high_product(a, b);
                ops!(self, IcmpNe(high, 0))
            }
            _ => {
                let (high, sign) = (self.signed_high_product(a, b), self.sign_fill(r));
                ops!(self, IcmpNe(high, sign))
            }
        };
        [r, wraps]
    }

    fn with_carry(&mut self, op: Op, a: ValueId, b: ValueId, carry: ValueId) -> Vec<ValueId> {
        let carry = ops!(self, Select(carry, 1, 0));
        let [partial, first] = self.overflowing(op, a, b);
        let [result, second] = self.overflowing(op, partial, carry);
        vec![result, ops!(self, Or(first, second))]
    }

    /// The result, or if it wrapped, the signed limit on the side of `a`.
    fn clamp(&mut self, [result, wraps]: [ValueId; 2], a: ValueId) -> ValueId {
        let top = self.bits() - 1;
        let (max, sign) = (self.mask(|bit| bit < top), self.sign_fill(a));
        ops!(self, Select(wraps, Xor(max, sign), result))
    }

    fn three_way(&mut self, less: Op, a: ValueId, b: ValueId, to: Option<Width>) -> ValueId {
        let to = to.expect("a three-way comparison has a result type");
        let [above, below] = [[b, a], [a, b]].map(|operands| {
            let holds = self.op(less, &operands);
            self.builder.cast(Op::Zext, holds, to).expect("the result has two bits or more")
        });
        ops!(self, Sub(above, below))
    }

    /// Swaps the halves of ever smaller pieces. The middle unit of an odd piece stays.
    fn reverse(&mut self, mut a: ValueId, unit: u32) -> ValueId {
        let (mut starts, mut size) = (vec![0], self.bits() / unit);
        while size > 1 {
            let (half, distance) = (size / 2, size - size / 2);
            let low =
                self.mask(|bit| starts.iter().any(|&at| (at..at + half).contains(&(bit / unit))));
            let shift = self.number(distance * unit);
            let differing = ops!(self, And(Xor(a, Lshr(a, shift)), low));
            a = ops!(self, Xor(a, Or(differing, Shl(differing, shift))));
            starts = starts.iter().flat_map(|&at| [at, at + distance]).collect();
            size = half;
        }
        a
    }

    fn count_ones(&mut self, mut a: ValueId) -> ValueId {
        for size in self.doublings() {
            let (low, shift) = (self.mask(|bit| bit & size == 0), self.number(size));
            a = ops!(self, Add(And(a, low), And(Lshr(a, shift), low)));
        }
        a
    }

    fn leading_zeros(&mut self, mut a: ValueId) -> ValueId {
        for size in self.doublings() {
            let shift = self.number(size);
            a = ops!(self, Or(a, Lshr(a, shift)));
        }
        let (length, n) = (self.count_ones(a), self.number(self.bits()));
        ops!(self, Sub(n, length))
    }

    /// Ordinary products of every `gap`th bit, with room between the bits for their carries.
    fn carryless_product(&mut self, a: ValueId, b: ValueId) -> ValueId {
        let bits = self.bits();
        let gap = (1..).find(|&gap| bits.div_ceil(gap) < 1 << gap).expect("8 is enough") as usize;
        let combs = Vec::from_iter((0..gap).map(|at| self.mask(|bit| bit as usize % gap == at)));
        let [a, b] = [a, b].map(|x| Vec::from_iter(combs.iter().map(|&c| ops!(self, And(x, c)))));
        let mut product = self.number(0);
        for (at, &comb) in combs.iter().enumerate() {
            let mut column = self.number(0);
            for (position, &a) in a.iter().enumerate() {
                let b = b[(at + gap - position) % gap];
                column = ops!(self, Xor(column, Mul(a, b)));
            }
            product = ops!(self, Or(product, And(column, comb)));
        }
        product
    }

    fn high_product(&mut self, a: ValueId, b: ValueId) -> ValueId {
        let bits = self.bits();
        if bits == 1 {
            return self.number(0);
        }
        if bits.is_multiple_of(2) {
            return self.high_product_of_halves(a, b);
        }
        // An odd width has no halves, so the lowest bits are multiplied apart.
        let (x, y) = (ops!(self, Lshr(a, 1)), ops!(self, Lshr(b, 1)));
        let high = self.high_product_of_halves(x, y);
        let (even, rest) = (self.mask(|bit| bit < bits - 1), self.number(bits - 2));
        let cross = ops!(self, Add(Mul(And(a, 1), y), Mul(And(b, 1), x)));
        ops!(self, Add(Shl(high, 1), Lshr(Add(And(Mul(x, y), even), Lshr(cross, 1)), rest)))
    }

    /// The high half of a product of operands that have an even number of bits.
    fn high_product_of_halves(&mut self, a: ValueId, b: ValueId) -> ValueId {
        let half = self.bits() / 2;
        let (low, half) = (self.mask(|bit| bit < half), self.number(half));
        let [[a0, a1], [b0, b1]] =
            [a, b].map(|x| [ops!(self, And(x, low)), ops!(self, Lshr(x, half))]);
        let first = ops!(self, Add(Mul(a1, b0), Lshr(Mul(a0, b0), half)));
        let second = ops!(self, Add(Mul(a0, b1), And(first, low)));
        ops!(self, Add(Add(Mul(a1, b1), Lshr(first, half)), Lshr(second, half)))
    }

    fn signed_high_product(&mut self, a: ValueId, b: ValueId) -> ValueId {
        let (high, a_sign, b_sign) =
            (self.high_product(a, b), self.sign_fill(a), self.sign_fill(b));
        ops!(self, Sub(Sub(high, And(a_sign, b)), And(b_sign, a)))
    }

    fn sign_fill(&mut self, a: ValueId) -> ValueId {
        let top = self.number(self.bits() - 1);
        ops!(self, Ashr(a, top))
    }

    /// The powers of two below the width.
    fn doublings(&self) -> impl Iterator<Item = u32> + use<> {
        (0..self.bits().next_power_of_two().ilog2()).map(|power| 1 << power)
    }

    fn mask(&mut self, is_set: impl Fn(u32) -> bool) -> ValueId {
        let mut words = vec![0; self.width.words()];
        for bit in (0..self.bits()).filter(|bit| is_set(*bit)) {
            words[bit as usize / 64] |= 1 << (bit % 64);
        }
        self.builder.literal(Value::from_words(self.width, &words))
    }

    fn number(&mut self, number: u32) -> ValueId {
        self.builder.literal(Value::from_u64(self.width, number.into()))
    }

    fn bits(&self) -> u32 {
        self.width.bits()
    }

    fn op(&mut self, op: Op, operands: &[ValueId]) -> ValueId {
        self.builder.op(op, operands).expect("an expansion is well typed")
    }
}
