//! Modular arithmetic as programs. An input outside the contract gives poison.

use limbwise_interp::{Builder, Error, Op, Program, ValueId, Width};
use num_bigint::BigUint;

use super::modulus::{Modulus, to_value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Modular {
    Add,
    Sub,
    Mul,
    MontMul,
    Neg,
    Double,
    Halve,
    Square,
    MontSquare,
    ToMont,
    FromMont,
    Reduce,
    Inverse,
    Pow,
}

impl Modular {
    pub const ALL: [(&str, Self); 14] = [
        ("add_mod", Self::Add),
        ("sub_mod", Self::Sub),
        ("mul_mod", Self::Mul),
        ("mont_mul", Self::MontMul),
        ("neg_mod", Self::Neg),
        ("double_mod", Self::Double),
        ("halve_mod", Self::Halve),
        ("square_mod", Self::Square),
        ("mont_square", Self::MontSquare),
        ("to_mont", Self::ToMont),
        ("from_mont", Self::FromMont),
        ("reduce_mod", Self::Reduce),
        ("inverse_mod", Self::Inverse),
        ("pow_mod", Self::Pow),
    ];

    pub fn is_binary(self) -> bool {
        matches!(self, Self::Add | Self::Sub | Self::Mul | Self::MontMul | Self::Pow)
    }

    pub fn uses_r(self) -> bool {
        matches!(self, Self::MontMul | Self::MontSquare | Self::ToMont | Self::FromMont)
    }
}

/// The operands for which a modular function must be right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Operands {
    /// Below the modulus.
    #[default]
    Below,
    /// Below twice the modulus.
    Twice,
    /// All that the limbs hold.
    Any,
}

/// A modular function on numbers of one width.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub op: Modular,
    pub modulus: Modulus,
    pub width: Width,
    pub r_bits: u32,
    pub operands: Operands,
    /// Whether its operand has twice the width, and so is two parameters, the low one first.
    pub is_double: bool,
}

impl Field {
    /// The first value that an operand cannot have.
    pub fn limit(&self, operand: usize) -> BigUint {
        let (p, all) = (&self.modulus.0, BigUint::from(1_u8) << self.width.bits());
        let single = match self.operands {
            _ if (self.op, operand) == (Modular::Pow, 1) => all,
            Operands::Below if self.op != Modular::Reduce || self.is_double => p.clone(),
            Operands::Below | Operands::Twice => all.min(p * 2_u8),
            Operands::Any => all,
        };
        if self.is_double { &single * &single } else { single }
    }

    /// What the sum, the product or the operand is multiplied by. `None` if that needs an odd modulus.
    pub fn factor(&self) -> Option<BigUint> {
        let (p, number) = (&self.modulus.0, |number: u8| BigUint::from(number));
        match self.op {
            Modular::MontMul | Modular::MontSquare | Modular::FromMont => {
                (number(1) << self.r_bits).modinv(p)
            }
            Modular::ToMont => Some((number(1) << self.r_bits) % p),
            Modular::Halve => number(2).modinv(p),
            Modular::Double => Some(number(2) % p),
            Modular::Neg => Some(p - 1_u8),
            _ => Some(number(1)),
        }
    }

    pub fn program(&self) -> Result<Program, String> {
        let (modulus, bits) = (&self.modulus, self.modulus.0.bits() as u32);
        if bits > self.width.bits() {
            return Err(format!(
                "the modulus has {bits} bits, and its limbs hold {}",
                self.width.bits()
            ));
        } else if self.op == Modular::Inverse && !modulus.is_prime() {
            return Err("inverse_mod needs a prime modulus".into());
        }
        let factor = self
            .factor()
            .filter(|_| bits <= 512 || modulus.0.bit(0))
            .ok_or("it needs an odd modulus")?;
        let width = Width::new(2 * bits).unwrap_or(Width::MAX);
        Writer { builder: Builder::new("f"), p: &modulus.0, width }
            .write(self, &factor)
            .map_err(|error| error.to_string())
    }
}

type Written = Result<ValueId, Error>;

/// Computes on residues, at a width that holds their product if 1024 bits do.
struct Writer<'a> {
    builder: Builder,
    p: &'a BigUint,
    width: Width,
}

impl Writer<'_> {
    fn write(mut self, field: &Field, factor: &BigUint) -> Result<Program, Error> {
        let names = if field.is_double {
            &["low", "high"][..]
        } else {
            &["a", "b"][..1 + usize::from(field.op.is_binary())]
        };
        let parameters = Vec::from_iter(names.iter().map(|_| self.builder.parameter(field.width)));
        names.iter().zip(&parameters).for_each(|(name, value)| self.builder.name(*value, *name));
        let (first, last) = (parameters[0], parameters[parameters.len() - 1]);
        let (a, b) = (self.residue(first, field)?, self.residue(last, field)?);
        let result = match field.op {
            _ if field.is_double => {
                let high =
                    self.scale(b, &((BigUint::from(1_u8) << field.width.bits()) % self.p))?;
                self.add(a, high)?
            }
            Modular::Add => self.add(a, b)?,
            Modular::Sub => self.sub(a, b)?,
            Modular::Mul | Modular::MontMul | Modular::Square | Modular::MontSquare => {
                self.mul(a, b)?
            }
            Modular::Inverse => {
                let exponent = self.p - 2_u8;
                self.power(a, exponent.bits(), |_, bit, with, without| {
                    Ok(if exponent.bit(bit) { with } else { without })
                })?
            }
            Modular::Pow => {
                self.power(a, field.width.bits().into(), |builder, bit, with, without| {
                    let count = builder.literal(to_value(field.width, &bit.into()));
                    let shifted = builder.op(Op::Lshr, &[last, count])?;
                    let is_set = builder.cast(Op::Trunc, shifted, Width::BOOL)?;
                    builder.op(Op::Select, &[is_set, with, without])
                })?
            }
            _ => a,
        };
        let result = self.scale(result, factor)?;
        let mut result = self.builder.resize(Op::Zext, result, field.width)?;
        let poison = self.builder.poison(field.width);
        for holds in self.contract(field, &parameters, a)? {
            result = self.builder.op(Op::Select, &[holds, result, poison])?;
        }
        let (live, _) =
            limbwise_interp::Editor::new(self.builder.finish(&[result])?).finish(&parameters)?;
        Ok(live)
    }

    /// The conditions that the parameters must meet.
    fn contract(
        &mut self,
        field: &Field,
        parameters: &[ValueId],
        first_residue: ValueId,
    ) -> Result<Vec<ValueId>, Error> {
        let mut compare = |op, value, number: &BigUint| {
            let number = self.builder.literal(to_value(self.builder.width(value), number));
            self.builder.op(op, &[value, number])
        };
        if let (true, &[low, high]) = (field.is_double, parameters) {
            let most = field.limit(0) - 1_u8;
            let most_high = &most >> field.width.bits();
            let (is_top, below) =
                (compare(Op::IcmpEq, high, &most_high)?, compare(Op::IcmpUlt, high, &most_high)?);
            let low_fits = compare(Op::IcmpUle, low, &most)?;
            return Ok(vec![self.builder.op(Op::Select, &[is_top, low_fits, below])?]);
        }
        let fits = parameters
            .iter()
            .enumerate()
            .map(|(at, value)| compare(Op::IcmpUle, *value, &(field.limit(at) - 1_u8)));
        let mut conditions = fits.collect::<Result<Vec<_>, _>>()?;
        // Libraries differ on 0^0, and zero has no inverse.
        if let Modular::Inverse | Modular::Pow = field.op {
            let has_base = compare(Op::IcmpNe, first_residue, &BigUint::ZERO)?;
            let has_exponent =
                compare(Op::IcmpNe, parameters[parameters.len() - 1], &BigUint::ZERO)?;
            conditions.push(if field.op == Modular::Pow {
                self.builder.op(Op::Or, &[has_base, has_exponent])?
            } else {
                has_base
            });
        }
        Ok(conditions)
    }

    fn residue(&mut self, mut value: ValueId, field: &Field) -> Written {
        if field.limit(0) > *self.p {
            let p = self.builder.literal(to_value(field.width, self.p));
            value = self.builder.op(Op::Urem, &[value, p])?;
        }
        self.builder.resize(Op::Zext, value, self.width)
    }

    fn number(&mut self, number: &BigUint) -> ValueId {
        self.builder.literal(to_value(self.width, number))
    }

    fn add(&mut self, a: ValueId, b: ValueId) -> Written {
        let p = self.number(self.p);
        let minus_b = self.builder.op(Op::Sub, &[p, b])?;
        self.sub(a, minus_b)
    }

    fn sub(&mut self, a: ValueId, b: ValueId) -> Written {
        let (p, difference) = (self.number(self.p), self.builder.op(Op::Sub, &[a, b])?);
        let (borrows, wrapped) =
            (self.builder.op(Op::IcmpUlt, &[a, b])?, self.builder.op(Op::Add, &[difference, p])?);
        self.builder.op(Op::Select, &[borrows, wrapped, difference])
    }

    fn scale(&mut self, a: ValueId, factor: &BigUint) -> Written {
        let number = self.number(factor);
        if *factor == BigUint::from(1_u8) { Ok(a) } else { self.mul(a, number) }
    }

    fn mul(&mut self, a: ValueId, b: ValueId) -> Written {
        if self.p.bits() > 512 {
            let (once, r_squared) =
                (self.montgomery(a, b)?, self.number(&((BigUint::from(1_u8) << 2048) % self.p)));
            return self.montgomery(once, r_squared);
        }
        let (p, product) = (self.number(self.p), self.builder.op(Op::Mul, &[a, b])?);
        self.builder.op(Op::Urem, &[product, p])
    }

    /// `a * b / 2^1024`, which needs no wider type.
    fn montgomery(&mut self, a: ValueId, b: ValueId) -> Written {
        let inverse = self.p.modinv(&(BigUint::from(1_u8) << 1024)).expect("the modulus is odd");
        let (p, inverse, builder) = (self.number(self.p), self.number(&inverse), &mut self.builder);
        let (low, high) = (builder.op(Op::Mul, &[a, b])?, builder.op(Op::Umulh, &[a, b])?);
        let multiple = builder.op(Op::Mul, &[low, inverse])?;
        let taken = builder.op(Op::Umulh, &[multiple, p])?;
        self.sub(high, taken)
    }

    /// Squares and multiplies. For each bit, `pick` chooses the value with the further factor or without.
    fn power(
        &mut self,
        base: ValueId,
        bits: u64,
        pick: impl Fn(&mut Builder, u64, ValueId, ValueId) -> Written,
    ) -> Written {
        (0..bits).rev().try_fold(self.number(&BigUint::from(1_u8)), |power, bit| {
            let without = self.mul(power, power)?;
            let with = self.mul(without, base)?;
            pick(&mut self.builder, bit, with, without)
        })
    }
}

#[test]
fn each_program_agrees_with_big_integers_and_is_poison_outside_its_contract() {
    use super::modulus::to_number;
    let (rng, one) = (&mut fastrand::Rng::with_seed(1), BigUint::from(1_u8));
    let primes = [
        (BigUint::from(251_u8), 8),
        ((&one << 255) - 19_u8, 260),
        ((&one << 521) - 1_u8, 544),
        ((&one << 1024) - 105_u8, 1024),
    ];
    for ((p, bits), (_, op)) in primes.iter().flat_map(|prime| Modular::ALL.map(|op| (prime, op))) {
        for (operands, is_double) in [
            (Operands::Below, false),
            (Operands::Any, false),
            (Operands::Below, op == Modular::FromMont),
        ] {
            let width = Width::new(*bits).unwrap();
            let field = Field {
                op,
                modulus: Modulus(p.clone()),
                width,
                r_bits: *bits,
                operands,
                is_double,
            };
            let (program, r) = (field.program().unwrap(), (&one << bits) % p);
            let over = |a: BigUint, b: &BigUint| a * b.modinv(p).unwrap();
            for edge in [None, None, Some(p - 1_u8), Some(p.clone()), Some(BigUint::ZERO)] {
                let [a, b] = [0, 1].map(|_| {
                    edge.clone()
                        .unwrap_or(crate::polyfill::operands::uniform(rng, (*bits).into()) % p)
                });
                let whole = if is_double { &a + (&b << bits) } else { a.clone() };
                let is_open = whole >= field.limit(0)
                    || (op == Modular::Inverse && (&a % p).bits() == 0)
                    || (op == Modular::Pow && b.bits() == 0);
                let right = (!is_open).then(|| match op {
                    Modular::Add => &a + &b,
                    Modular::Sub => &a + p - &b,
                    Modular::Mul => &a * &b,
                    Modular::MontMul => over(&a * &b, &r),
                    Modular::Neg => p - &a,
                    Modular::Double => &a + &a,
                    Modular::Halve => over(whole, &2_u8.into()),
                    Modular::Square => &a * &a,
                    Modular::MontSquare => over(&a * &a, &r),
                    Modular::ToMont => &a * &r,
                    Modular::FromMont => over(whole, &r),
                    Modular::Reduce => whole,
                    Modular::Inverse => over(one.clone(), &a),
                    Modular::Pow => a.modpow(&b, p),
                } % p);
                let arguments = [&a, &b].map(|it| to_value(width, it));
                let given =
                    program.eval(&arguments[..program.parameters().len()]).unwrap()[0].value();
                assert_eq!(given.map(|it| to_number(it.words())), right, "{field:?} {a} {b}");
            }
        }
    }
}
