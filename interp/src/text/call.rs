//! Calls of intrinsics.

use super::attributes::{self, ParsedAttributes};
use super::cursor::Cursor;
use super::diagnostic::{Fault, Parsed};
use super::intrinsic::{argument_flag, find_op, intrinsic_name};
use super::lexer::{Kind, Token};
use super::scope::{Scope, Typed};
use super::tables::Tables;
use super::types::{self, Type};
use crate::{Attributes, Flags, Op, ValueId, Width};

/// Reads what follows `call`.
pub(super) fn parse(cursor: &mut Cursor, scope: &mut Scope) -> Parsed<Typed> {
    let mut parsed = ParsedAttributes::parse(cursor)?;
    let (start, of) = (cursor.peek(), Type::parse(cursor, scope.tables)?);
    let (callee, name) = callee(cursor)?;
    let (op, has_suffix) = find_op(&name).ok_or_else(|| not_an_intrinsic(callee))?;
    let mut arguments = cursor.list(["(", ")"], |cursor| argument(cursor, scope))?;
    attributes::skip_function_attributes(cursor, scope.tables)?;
    if cursor.at("[") {
        return Err(cursor.peek().outside("an operand bundle", "it could change a result"));
    }
    attributes::attachments(cursor, scope.tables, Some(&mut parsed))?;

    let flags = take_flags(op, callee, &mut arguments)?;
    let operands: Vec<_> = arguments.iter().map(|argument| argument.value).collect();
    let target = op.signature().has_target().then(|| of.fields()[0]);
    let fields = scope
        .builder
        .instruction(op, flags, &operands, target)
        .map_err(|error| callee.fault(error))?;
    let returns = Type::of(fields.iter().map(|field| scope.builder.width(*field)).collect());
    if returns != of {
        return Err(start.fault(format!("this `{op}` returns {returns}, not {of}")));
    }
    let wanted = intrinsic_name(op, scope.builder.width(operands[0]), target).unwrap_or_default();
    if has_suffix && name != wanted {
        return Err(callee.fault(format!("at these types the intrinsic is `@{wanted}`")));
    }
    let attributes = arguments.into_iter().map(|argument| argument.attributes).collect();
    scope.builder.set_last_call_attributes(attributes, parsed.check(&of)?);
    Ok(Typed { of, fields })
}

/// Reads what follows `call void`: debug information as LLVM wrote it before version 19.
pub(super) fn skip_debug_call(cursor: &mut Cursor, tables: &Tables) -> Parsed<()> {
    let (callee, name) = callee(cursor)?;
    if !name.starts_with("llvm.dbg.") {
        return Err(not_an_intrinsic(callee));
    }
    cursor.skip_arguments()?;
    attributes::skip_function_attributes(cursor, tables)?;
    attributes::attachments(cursor, tables, None)
}

fn callee<'a>(cursor: &mut Cursor<'a>) -> Parsed<(Token<'a>, String)> {
    // The function's type may be spelled out; the arguments repeat it.
    cursor.skip_arguments()?;
    let token = cursor.expect_kind(Kind::Global, "the name of an intrinsic")?;
    Ok((token, token.name()?.to_text()))
}

fn not_an_intrinsic(callee: Token) -> Fault {
    callee.outside(&format!("`{}`", callee.text), "it is not a supported integer intrinsic")
}

struct Argument<'a> {
    token: Token<'a>,
    value: ValueId,
    width: Width,
    attributes: Attributes,
}

fn argument<'a>(cursor: &mut Cursor<'a>, scope: &mut Scope) -> Parsed<Argument<'a>> {
    let width = types::integer(cursor)?;
    let attributes = ParsedAttributes::parse(cursor)?.check(&Type::Integer(width))?;
    Ok(Argument { token: cursor.peek(), value: scope.scalar(cursor, width)?, width, attributes })
}

/// Turns the constant last argument of `abs`, `ctlz` or `cttz` into its flag.
fn take_flags(op: Op, callee: Token, arguments: &mut Vec<Argument>) -> Parsed<Flags> {
    let Some(flag) = argument_flag(op) else { return Ok(Flags::NONE) };
    let message = format!("`{op}` takes an operand and then `i1 true` or `i1 false`");
    let last =
        arguments.pop().filter(|_| !arguments.is_empty()).ok_or_else(|| callee.fault(&message))?;
    match super::literal::in_code(last.token, Width::BOOL) {
        Ok(truth) if last.width == Width::BOOL && last.attributes.range.is_none() => {
            Ok(if truth.is_zero() { Flags::NONE } else { flag.into() })
        }
        _ => Err(last.token.fault(message)),
    }
}
