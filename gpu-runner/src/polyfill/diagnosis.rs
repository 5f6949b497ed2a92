//! Says what kind of error a wrong value is.

use num_bigint::BigUint;

use super::spec::modular::Field;

/// Such as "off by p" or "short by 2^288 mod p", for a value of `bits` bits.
pub fn describe(
    expected: &BigUint,
    actual: &BigUint,
    bits: u32,
    field: Option<&Field>,
) -> Option<String> {
    let wrap = BigUint::from(1_u8) << bits;
    let modulus = field.map_or(&wrap, |field| &field.modulus.0);
    let over = (actual + modulus - expected % modulus) % modulus;
    if over == BigUint::ZERO {
        let times = actual / modulus;
        return Some(if times.bits() == 1 {
            "off by p".into()
        } else {
            format!("off by {times} p")
        });
    }
    // A carry that is lost before Montgomery's reduction is divided by R.
    let scales = [
        Some((BigUint::from(1_u8), "")),
        field
            .filter(|it| it.op.uses_r())
            .and_then(|it| Some((it.factor()?, " before the step with R"))),
    ];
    let (suffix, exponents) = if field.is_some() { (" mod p", 2 * bits + 32) } else { ("", bits) };
    let short = modulus - &over;
    scales.into_iter().flatten().find_map(|(mut power, when)| {
        (0..exponents).find_map(|exponent| {
            let way =
                [("short", &short), ("over", &over)].into_iter().find(|(_, by)| **by == power);
            power = (&power << 1_u8) % modulus;
            Some(format!("{} by 2^{exponent}{suffix}{when}", way?.0))
        })
    })
}

#[test]
fn an_error_is_named_by_its_size() {
    use super::spec::modular::{Modular, Operands};
    let (modulus, width) =
        ("secp256k1".parse().unwrap(), limbwise_interp::Width::new(256).unwrap());
    let field = Field {
        op: Modular::Mul,
        modulus,
        width,
        r_bits: 256,
        operands: Operands::Below,
        is_double: false,
    };
    let (p, five) = (&field.modulus.0, BigUint::from(5_u8));
    let lost = (BigUint::from(1_u8) << 288) % p;
    assert_eq!(describe(&five, &(p + 5_u8), 256, Some(&field)).unwrap(), "off by p");
    assert_eq!(describe(&(lost + 5_u8), &five, 256, Some(&field)).unwrap(), "short by 2^288 mod p");
    assert_eq!(describe(&five, &21_u8.into(), 8, None).unwrap(), "over by 2^4");
    assert_eq!(describe(&five, &8_u8.into(), 8, None), None);
}
