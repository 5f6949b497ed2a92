//! Integer literals, read and written.

use ruint::aliases::U1024;

use super::diagnostic::Parsed;
use super::lexer::{Kind, Token};
use crate::{Error, Value, Width};

/// Reads a literal of the IR.
pub fn in_code(token: Token, width: Width) -> Parsed<Value> {
    let token = token.bounded()?;
    let digits = token.text.strip_prefix('-').unwrap_or(token.text);
    if digits.starts_with("0x") {
        return Err(token.fault("LLVM reads `0x` as floating point: write an integer as `u0x`"));
    }
    let decimal = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    let value =
        if decimal { Some(Value::parse(width, token.text)) } else { spelled(token.text, width) };
    value
        .ok_or_else(|| token.unexpected(&format!("a value of type {width}")))?
        .map_err(|e| token.fault(e))
}

/// Reads a literal of a directive, which may also be as on the command line.
pub(super) fn in_directive(token: Token, width: Width) -> Parsed<Value> {
    if token.bounded()?.kind != Kind::Word {
        return Err(token.unexpected(&format!("a value of type {width}")));
    }
    let value = spelled(token.text, width).unwrap_or_else(|| Value::parse(width, token.text));
    value.map_err(|error| token.fault(error))
}

/// Reads `true`, `false`, `u0x...` or `s0x...`.
fn spelled(text: &str, width: Width) -> Option<Result<Value, Error>> {
    if let Ok(truth) = text.parse::<bool>() {
        return Some(match width {
            Width::BOOL => Ok(Value::from_u64(width, truth.into())),
            _ => Err(Error::Type(format!("`{text}` is i1, not {width}"))),
        });
    }
    let digits = text.strip_prefix("u0x").or(text.strip_prefix("s0x"))?;
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    let value = U1024::from_str_radix(digits, 16).ok().and_then(|bits| {
        // LLVM drops leading zeros before it looks for the sign, so `s0x0F` is -1.
        let number = if text.starts_with('s') && !bits.is_zero() {
            format!("-{:#x}", bits.wrapping_neg() & (U1024::MAX >> bits.leading_zeros()))
        } else {
            format!("{bits:#x}")
        };
        Value::parse(width, &number).ok()
    });
    Some(value.ok_or_else(|| Error::OutOfRange(text.to_owned(), width)))
}

/// Writes a value as an operand.
pub(super) fn operand(value: &Value) -> String {
    if value.width() == Width::BOOL { (!value.is_zero()).to_string() } else { number(value) }
}

/// Writes a short number in decimal, and a long one in hexadecimal, where its limbs show.
pub(super) fn number(value: &Value) -> String {
    let decimal = value.to_signed_decimal();
    if decimal.trim_start_matches('-').len() <= 5 { decimal } else { format!("u{value}") }
}
