//! Moduli, by number or by name.

use std::{fmt, str::FromStr};

use limbwise_interp::{Value, Width};
use num_bigint::BigUint;

/// `.p` is a curve's base field, and `.n` or `.r` its order.
#[rustfmt::skip]
const NAMED: [(&str, &str); 13] = [
    ("secp256k1.p", "0xfffffffffffffffffffffffffffffffffffffffffffffffffffffffefffffc2f"),
    ("secp256k1.n", "0xfffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141"),
    ("p-256.p", "0xffffffff00000001000000000000000000000000ffffffffffffffffffffffff"),
    ("p-256.n", "0xffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551"),
    ("25519.p", "0x7fffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffed"),
    ("25519.n", "0x1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3ed"),
    ("bn254.p", "0x30644e72e131a029b85045b68181585d97816a916871ca8d3c208c16d87cfd47"),
    ("bn254.r", "0x30644e72e131a029b85045b68181585d2833e84879b9709143e1f593f0000001"),
    ("bls12-381.p", "0x1a0111ea397fe69a4b1ba7b6434bacd764774b84f38512bf6730d2a0f6b0f6241eabfffeb153ffffb9feffffffffaaab"),
    ("bls12-381.r", "0x73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000001"),
    ("bls12-377.p", "0x1ae3a4617c510eac63b05c06ca1493b1a22d9f300f5138f1ef3622fba094800170b5d44300000008508c00000000001"),
    ("bls12-377.r", "0x12ab655e9a2ca55660b44d1e5c37b00159aa76fed00000010a11800000000001"),
    ("goldilocks.p", "0xffffffff00000001"),
];

/// A number from 2 to 2^1024 - 1. It prints as its name, if it has one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Modulus(pub(crate) BigUint);

pub fn to_number(words: &[u64]) -> BigUint {
    BigUint::new(words.iter().flat_map(|word| [*word as u32, (word >> 32) as u32]).collect())
}

pub fn to_value(width: Width, number: &BigUint) -> Value {
    Value::from_words(width, &number.to_u64_digits())
}

impl Modulus {
    pub(crate) fn named() -> impl Iterator<Item = Self> {
        NAMED.iter().map(|(_, number)| number.parse().expect("it is a number"))
    }

    /// By Fermat's test, which is enough for a number that was not made to fool it.
    pub(crate) fn is_prime(&self) -> bool {
        let passes = |base: u32| {
            BigUint::from(base).modpow(&self.0, &self.0) == BigUint::from(base) % &self.0
        };
        (2..12).all(passes)
    }

    /// What suggests a mistyped constant.
    pub(crate) fn doubts(&self) -> Option<String> {
        let is_near = |named: &Self| {
            let difference = &named.0 ^ &self.0;
            let span = difference.bits() - difference.trailing_zeros().unwrap_or(0);
            span <= named.0.bits() / 8 || difference.count_ones() <= 8
        };
        let near = Self::named().find(is_near).map(|named| format!("nearly equals {named}"));
        let doubts = Vec::from_iter(
            (!self.is_prime()).then(|| "is not prime".to_owned()).into_iter().chain(near),
        );
        (!doubts.is_empty() && !Self::named().any(|named| named == *self))
            .then(|| format!("the modulus {self} {}", doubts.join(", and ")))
    }
}

impl FromStr for Modulus {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let plain = |name: &str| {
            name.to_lowercase().replace(['-', '_'], "").replace(".n", ".r").replace(".p", "")
        };
        let number =
            NAMED.iter().find(|(name, _)| plain(name) == plain(text)).map_or(text, |named| named.1);
        let value = Value::parse(Width::MAX, number)
            .ok()
            .filter(|it| it.to_u64().is_none_or(|it| it > 1) && !text.starts_with('-'));
        let names = || NAMED.map(|named| named.0).join(", ");
        let value = value.ok_or_else(|| {
            format!("a modulus is a number above 1 of up to 1024 bits, or one of {}", names())
        })?;
        Ok(Self(to_number(value.words())))
    }
}

impl fmt::Display for Modulus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = format!("{:#x}", self.0);
        f.pad(NAMED.iter().find(|named| named.1 == number).map_or(&number, |named| named.0))
    }
}

#[test]
fn named_moduli_are_prime_and_a_mistyped_one_is_doubted() {
    assert!(Modulus::named().all(|named| named.is_prime() && named.doubts().is_none()));
    assert_eq!("P256".parse::<Modulus>().unwrap().to_string(), "p-256.p");
    assert_eq!("BN254.n".parse::<Modulus>().unwrap().to_string(), "bn254.r");
    let mistyped = NAMED[0].1.replace("c2f", "2cf").parse::<Modulus>().unwrap();
    assert!(mistyped.doubts().unwrap().ends_with("is not prime, and nearly equals secp256k1.p"));
    assert!(["1", "-7", "secp"].iter().all(|text| text.parse::<Modulus>().is_err()));
}
