//! Values as bytes of memory. A byte remembers its value, so a load of what was stored costs no op.

use super::Flattener;
use super::scalars::Scalar;
use super::types::{Measured, Part, bytes};
use crate::text::diagnostic::Parsed;
use crate::{Definition, Value, ValueId, Width};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Byte {
    Undef,
    Literal(u8),
    /// The byte of a scalar at this position.
    Of(Scalar, u8),
}

/// How many of the first bytes are one piece: of one scalar, all literal, or all `undef`.
fn piece(bytes: &[Byte]) -> usize {
    let follows = |(step, byte): &(usize, &Byte)| match (bytes[0], **byte) {
        (Byte::Of(one, from), Byte::Of(other, at)) => {
            one == other && usize::from(at) == usize::from(from) + step
        }
        (Byte::Undef, Byte::Undef) | (Byte::Literal(_), Byte::Literal(_)) => true,
        _ => false,
    };
    bytes.iter().enumerate().take(Width::MAX.bits() as usize / 8).take_while(follows).count()
}

impl Flattener<'_> {
    /// The bytes of a scalar.
    pub fn split(&self, scalar: Scalar) -> Vec<Byte> {
        let width = self.builder.width(scalar.bits);
        let byte = |at: usize| match self.builder.program.definition(scalar.bits) {
            Definition::Undef => Byte::Undef,
            Definition::Literal(it) if self.is_plain(scalar) => {
                Byte::Literal(it.words()[at / 8].to_le_bytes()[at % 8])
            }
            _ => Byte::Of(scalar, at as u8),
        };
        (0..bytes(width)).map(byte).collect()
    }

    /// The bytes that a store writes. Padding becomes `undef`.
    pub fn encode(&mut self, of: &Measured, scalars: &[Scalar]) -> Parsed<Vec<Byte>> {
        let mut encoded = Vec::new();
        for (part, scalar) in self.places(of)?.into_iter().zip(scalars) {
            encoded.resize(part.offset, Byte::Undef);
            encoded.extend(self.split(*scalar));
        }
        Ok(encoded)
    }

    /// How many bytes a load reads.
    pub fn extent(&mut self, of: &Measured) -> Parsed<usize> {
        let end =
            |part: &Part| part.offset + bytes(part.width.unwrap_or(self.module.layout.pointer));
        Ok(of.parts().last().map_or(0, end))
    }

    pub fn decode(&mut self, of: &Measured, encoded: &[Byte]) -> Parsed<Vec<Scalar>> {
        let (parts, pointer) = (self.places(of)?, self.module.layout.pointer);
        let decode = |Part { offset, width, .. }| {
            let own = width.unwrap_or(pointer);
            self.gather(&encoded[offset..][..bytes(own)], own, width.is_none())
        };
        parts.into_iter().map(decode).collect()
    }

    /// `then` where the condition holds, and else `or`. No `select` covers more than one piece, or
    /// poison would spread to its neighbours.
    pub fn blend(&mut self, condition: ValueId, then: &[Byte], or: &mut [Byte]) -> Parsed<()> {
        self.spend(then.len().div_ceil(8))?;
        if self.is(condition, true) {
            or.copy_from_slice(then);
        }
        let mut at = 0;
        while at < then.len() {
            if then[at] == or[at] {
                at += 1;
                continue;
            }
            let scalars = [then[at], or[at]].into_iter().filter_map(|byte| match byte {
                Byte::Of(scalar, _) => Some(scalar),
                _ => None,
            });
            let longest = if scalars.clone().count() == 0 { 8 } else { usize::MAX };
            let range = at..at + piece(&then[at..]).min(piece(&or[at..])).min(longest);
            let special = scalars.clone().find(|it| !self.is_plain(*it));
            let plain =
                Width::new(8 * range.len() as u32).expect("a piece is no wider than a scalar");
            let width = special.map_or(plain, |it| self.builder.width(it.bits));
            let is_pointer = special.is_some_and(|it| it.provenance.is_some());
            let one = self.gather(&then[range.clone()], width, is_pointer)?;
            let other = self.gather(&or[range.clone()], width, is_pointer)?;
            let joined = self.join_scalars(condition, one, other)?;
            at = range.end;
            or[range].copy_from_slice(&self.split(joined));
        }
        Ok(())
    }

    fn places(&mut self, of: &Measured) -> Parsed<Vec<Part>> {
        self.spend(of.size)?;
        let parts = of.parts();
        if parts.iter().any(|part| part.is_packed) {
            return Err(self.at.fault("memory holds a vector whose lanes are not whole bytes"));
        }
        Ok(parts)
    }

    /// Whether it is an integer of whole bytes. Others can only be read as they were written.
    fn is_plain(&self, scalar: Scalar) -> bool {
        scalar.provenance.is_none() && self.builder.width(scalar.bits).bits().is_multiple_of(8)
    }

    fn gather(&mut self, mut encoded: &[Byte], width: Width, is_pointer: bool) -> Parsed<Scalar> {
        let is_whole = piece(encoded) == bytes(width);
        let at = self.at;
        let punned = || at.fault("a pointer or an odd width is read from memory as another type");
        match encoded[0] {
            Byte::Undef if is_whole => {
                let bits = self.builder.undef(width);
                return Ok(Scalar { bits, provenance: is_pointer.then_some(0) });
            }
            Byte::Of(it, 0) if is_whole && self.builder.width(it.bits) == width => {
                return if it.provenance.is_some() == is_pointer { Ok(it) } else { Err(punned()) };
            }
            _ if is_pointer || width.bits() as usize != 8 * encoded.len() => return Err(punned()),
            _ => {}
        }
        let mut fields = Vec::new();
        while let Some(first) = encoded.first() {
            let (own, rest) = encoded.split_at(piece(encoded));
            let own_width = Width::new(8 * own.len() as u32).expect("it is part of a scalar");
            let (value, from) = match *first {
                Byte::Of(scalar, _) if !self.is_plain(scalar) => return Err(punned()),
                Byte::Of(scalar, from) => (scalar.bits, 8 * usize::from(from)),
                Byte::Undef => (self.builder.undef(own_width), 0),
                Byte::Literal(_) => {
                    let digit = |word, byte: &Byte| match byte {
                        Byte::Literal(byte) => word << 8 | u64::from(*byte),
                        _ => word,
                    };
                    let words =
                        Vec::from_iter(own.chunks(8).map(|it| it.iter().rev().fold(0, digit)));
                    (self.builder.literal(Value::from_words(own_width, &words)), 0)
                }
            };
            fields.push((value, from, 8 * own.len()));
            encoded = rest;
        }
        Ok(self.concatenate(&fields, width)?.into())
    }
}
