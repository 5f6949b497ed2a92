//! Unsigned bounds of values, which end a loop such as `for (i = 0; i < n % 8; i++)` before its bound.

use super::Flattener;
use crate::{Op, ValueId};

/// The least and the greatest that a value can be, unless it is poison.
pub(super) type Interval = (u64, u64);

impl Flattener<'_> {
    /// `None` if the value may not fit 64 bits.
    pub fn interval(&self, value: ValueId) -> Option<Interval> {
        let whole =
            || Some((0, u64::MAX >> u64::BITS.checked_sub(self.builder.width(value).bits())?));
        match self.known(value) {
            Some(literal) => literal.to_u64().map(|number| (number, number)),
            None => self.intervals.get(&value).copied().or_else(whole),
        }
    }

    pub fn infer_interval(&self, op: Op, operands: &[ValueId]) -> Option<Interval> {
        let of = |position: usize| self.interval(*operands.get(position)?);
        let greatest = u64::MAX >> u64::BITS.saturating_sub(self.builder.width(operands[0]).bits());
        let decided = |always: bool, never: bool| (u64::from(always), u64::from(!never));
        let below = |a: Interval, b: Interval| decided(a.1 < b.0, a.0 >= b.1);
        let not = |(low, high): Interval| (1 - high, 1 - low);
        match op {
            Op::Zext => return of(0),
            Op::And | Op::Umin => {
                return [of(0), of(1)].into_iter().flatten().map(|it| (0, it.1)).min();
            }
            Op::Select => return of(1).zip(of(2)).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))),
            _ => {}
        }
        let (a, b) = of(0).zip(of(1))?;
        let is_unsigned = a.1.max(b.1) <= greatest / 2;
        let equal = decided(a.0 == a.1 && a == b, a.1 < b.0 || b.1 < a.0);
        Some(match op {
            Op::Add => (a.0.checked_add(b.0)?, a.1.checked_add(b.1).filter(|it| *it <= greatest)?),
            Op::Lshr => (0, a.1 >> b.0.min(63)),
            Op::Udiv => (0, a.1 / b.0.max(1)),
            Op::Urem => (0, a.1.min(b.1.saturating_sub(1))),
            Op::IcmpEq => equal,
            Op::IcmpNe => not(equal),
            Op::IcmpSlt | Op::IcmpSle | Op::IcmpSgt | Op::IcmpSge if !is_unsigned => return None,
            Op::IcmpUlt | Op::IcmpSlt => below(a, b),
            Op::IcmpUgt | Op::IcmpSgt => below(b, a),
            Op::IcmpUle | Op::IcmpSle => not(below(b, a)),
            Op::IcmpUge | Op::IcmpSge => not(below(a, b)),
            _ => return None,
        })
    }
}
