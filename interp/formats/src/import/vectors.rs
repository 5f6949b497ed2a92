//! Instructions that move lanes and bits about.

use std::cmp::Ordering;

use limbwise_interp::parts::{Cursor, Parsed, Token};
use limbwise_interp::{Flags, Op, ValueId, Width};

use super::dataflow::Dataflow;
use super::instructions::{Modelled, obstacle};

impl<'a> Dataflow<'_, 'a> {
    pub fn shuffle(&mut self, at: Token, cursor: &mut Cursor<'a>) -> Modelled {
        let (of, mut lanes) = self.typed(cursor)?;
        let Some(width) = of.element() else { return obstacle(&of) };
        lanes.extend(self.next(cursor)?);
        cursor.expect(",")?;
        let (mask_type, mask) = self.typed(cursor)?;
        if mask_type.element().is_none() {
            return obstacle(&mask_type);
        }
        let pick = |index: ValueId| match self.literals.get(&index) {
            Some(index) => {
                let lane = index.to_u64().and_then(|it| lanes.get(usize::try_from(it).ok()?));
                lane.copied().ok_or_else(|| at.fault("the mask names a lane that does not exist"))
            }
            None => Ok(Some(self.builder.poison(width))),
        };
        mask.into_iter().flatten().map(pick).collect::<Parsed<_>>().map(Ok)
    }

    /// Reads `extractelement` or `insertelement`. An index past the end gives poison.
    pub fn element(&mut self, at: Token, cursor: &mut Cursor<'a>) -> Modelled {
        let (of, lanes) = self.typed(cursor)?;
        let Some(width) = of.element() else { return obstacle(&of) };
        let inserted = (at.text == "insertelement").then(|| self.next(cursor)).transpose()?;
        let [Some(index)] = self.next(cursor)?[..] else { return Ok(Err("an unusual index")) };
        let (lanes, poison): (Vec<_>, _) =
            (lanes.into_iter().flatten().collect(), self.builder.poison(width));
        let Some(inserted) = inserted else {
            return Ok(Ok(vec![Some(self.pick(at, index, &lanes, poison)?)]));
        };
        let [Some(inserted)] = inserted[..] else { return Err(at.fault("expected an integer")) };
        let (mut results, in_range) = (Vec::new(), self.is_below(at, index, lanes.len())?);
        for (position, lane) in lanes.iter().enumerate() {
            let is_here = self.is_at(at, index, position)?;
            let lane = self.choose(at, is_here, inserted, *lane)?;
            results.push(Some(self.choose(at, in_range, lane, poison)?));
        }
        Ok(Ok(results))
    }

    fn pick(
        &mut self,
        at: Token,
        index: ValueId,
        lanes: &[ValueId],
        other: ValueId,
    ) -> Parsed<ValueId> {
        lanes.iter().enumerate().try_fold(other, |other, (position, lane)| {
            let is_here = self.is_at(at, index, position)?;
            self.choose(at, is_here, *lane, other)
        })
    }

    fn is_at(&mut self, at: Token, index: ValueId, position: usize) -> Parsed<ValueId> {
        self.compare(at, index, (Op::IcmpEq, Ordering::Equal), position)
    }

    fn is_below(&mut self, at: Token, index: ValueId, count: usize) -> Parsed<ValueId> {
        self.compare(at, index, (Op::IcmpUlt, Ordering::Less), count)
    }

    /// Compares an index with a number that may not fit its type. A known answer is a literal.
    fn compare(
        &mut self,
        at: Token,
        index: ValueId,
        (op, wanted): (Op, Ordering),
        number: usize,
    ) -> Parsed<ValueId> {
        let width = self.builder.width(index);
        let order = match self.literals.get(&index) {
            Some(index) => index.to_u64().unwrap_or(u64::MAX).cmp(&(number as u64)),
            None if number.checked_shr(width.bits()).is_some_and(|it| it > 0) => Ordering::Less,
            None => {
                let number = self.number(width, number);
                return self.op(at, op, &[index, number]);
            }
        };
        Ok(self.number(Width::BOOL, usize::from(order == wanted)))
    }

    fn choose(&mut self, at: Token, condition: ValueId, a: ValueId, b: ValueId) -> Parsed<ValueId> {
        match self.literals.get(&condition) {
            Some(truth) => Ok(if truth.is_zero() { b } else { a }),
            None => self.op(at, Op::Select, &[condition, a, b]),
        }
    }

    pub fn bitcast(&mut self, at: Token, cursor: &mut Cursor<'a>) -> Modelled {
        let (from, lanes) = self.typed(cursor)?;
        let Some(old) = from.element() else { return obstacle(&from) };
        cursor.expect("to")?;
        let to = self.module.types.parse(cursor)?;
        let Some(new) = to.element() else { return obstacle(&to) };
        if from.lanes.len() * old.bits() as usize != to.lanes.len() * new.bits() as usize {
            return Err(at.fault("the types of a bitcast must have one size"));
        }
        let mut lanes: Vec<_> = lanes.into_iter().flatten().collect();
        if self.module.is_big_endian {
            lanes.reverse();
        }
        let bits = |lane| self.bits(at, &lanes, lane * new.bits() as usize, new);
        let mut results = (0..to.lanes.len()).map(bits).collect::<Parsed<Vec<_>>>()?;
        if self.module.is_big_endian {
            results.reverse();
        }
        Ok(Ok(results))
    }

    /// The `width` bits from bit `start` of lanes that are laid end to end, lowest first.
    fn bits(
        &mut self,
        at: Token,
        lanes: &[ValueId],
        start: usize,
        width: Width,
    ) -> Parsed<Option<ValueId>> {
        let size = self.builder.width(lanes[0]).bits() as usize;
        let end = (start + width.bits() as usize).div_ceil(size);
        let mut joined = None;
        for (lane, value) in (start / size..).zip(&lanes[start / size..end]) {
            let low = self.shift(at, Op::Lshr, *value, start.saturating_sub(lane * size))?;
            let resized = match self.builder.width(low).cmp(&width) {
                Ordering::Equal => low,
                Ordering::Less => self.apply(at, (Op::Zext, Flags::NONE), &[low], Some(width))?[0],
                Ordering::Greater => {
                    self.apply(at, (Op::Trunc, Flags::NONE), &[low], Some(width))?[0]
                }
            };
            let piece = self.shift(at, Op::Shl, resized, (lane * size).saturating_sub(start))?;
            joined =
                Some(joined.map_or(Ok(piece), |joined| self.op(at, Op::Or, &[joined, piece]))?);
        }
        Ok(joined)
    }

    fn shift(&mut self, at: Token, op: Op, value: ValueId, count: usize) -> Parsed<ValueId> {
        if count == 0 {
            return Ok(value);
        }
        let count = self.number(self.builder.width(value), count);
        self.op(at, op, &[value, count])
    }
}
