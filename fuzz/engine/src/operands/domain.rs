//! The values that a parameter may take: all of its type, or those of its `range` attribute.

use fastrand::Rng;
use limbwise_interp::{Batch, Program, Value, Width};
use ruint::aliases::U1024;

use super::patterns::{low_bits, to_bits, to_value};
use super::tuning::TUNING;

/// The values from `low` to `low + span`, which may wrap.
pub(super) struct Domain {
    width: Width,
    low: U1024,
    span: U1024,
}

impl Domain {
    /// A range that holds no value counts as the whole type, since no input is better than another.
    pub fn of_parameters(program: &Program) -> Vec<Self> {
        let domain = |(position, width): (usize, Width)| {
            let ends = program.parameter_attributes(position).range.as_deref();
            let (low, high) = ends.map(|(l, h)| (to_bits(l), to_bits(h))).unwrap_or_default();
            let span = high.wrapping_sub(low).wrapping_sub(U1024::ONE);
            Self { width, low, span: span & low_bits(width.bits() as usize) }
        };
        program.parameter_widths().enumerate().map(domain).collect()
    }

    pub fn whole(width: Width) -> Self {
        Self { width, low: U1024::ZERO, span: low_bits(width.bits() as usize) }
    }

    pub fn is_whole(&self) -> bool {
        self.span.count_ones() == self.width.bits() as usize
    }

    /// `value` if it is inside, else a value that is, often at an end. A few are left outside.
    pub fn move_inside(&self, rng: &mut Rng, value: Value) -> Value {
        let offset = to_bits(&to_value(self.width, to_bits(&value).wrapping_sub(self.low)));
        if offset <= self.span || TUNING.ignore_role.sample(rng) {
            value
        } else if TUNING.end_of_range.sample(rng) {
            self.at(if rng.bool() { self.span } else { U1024::ZERO })
        } else {
            self.at(offset % (self.span + U1024::ONE))
        }
    }

    /// The nearest values on either side.
    pub fn neighbours(&self) -> [Value; 2] {
        [U1024::MAX, self.span.wrapping_add(U1024::ONE)].map(|offset| self.at(offset))
    }

    fn at(&self, offset: U1024) -> Value {
        to_value(self.width, self.low.wrapping_add(offset))
    }

    fn size(&self) -> Option<usize> {
        usize::try_from(self.span).ok()?.checked_add(1)
    }
}

/// Every row that the domains allow, unless there are more than `most`.
pub(super) fn every_row(domains: &[Domain], most: usize) -> Option<Batch> {
    let sizes: Vec<_> = domains.iter().map(Domain::size).collect::<Option<_>>()?;
    let rows = sizes.iter().try_fold(1, |rows: usize, size| rows.checked_mul(*size))?;
    if rows > most {
        return None;
    }
    let values = |(domain, size): (&Domain, &usize)| {
        Vec::from_iter((0..*size).map(|it| domain.at(U1024::from(it))))
    };
    let values = Vec::from_iter(domains.iter().zip(&sizes).map(values));
    let mut batch = Batch::new(domains.iter().map(|it| it.width));
    let (mut row, mut digits) =
        (Vec::from_iter(values.iter().map(|it| it[0])), vec![0; domains.len()]);
    for _ in 0..rows {
        super::push(&mut batch, &row);
        for ((value, digit), values) in row.iter_mut().zip(&mut digits).zip(&values) {
            *digit = (*digit + 1) % values.len();
            *value = values[*digit];
            if *digit > 0 {
                break;
            }
        }
    }
    Some(batch)
}
