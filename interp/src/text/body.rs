//! One function: its header and its instructions.

use super::attributes::{self, ParsedAttributes};
use super::cursor::Cursor;
use super::diagnostic::{Fault, Parsed};
use super::intrinsic::{namespace, split_intrinsic};
use super::lexer::{Kind, Token};
use super::scope::{Scope, Typed};
use super::tables::Tables;
use super::types::{self, Type};
use super::{call, limits, module};
use crate::{Builder, Flag, Flags, Op, Program, Signature, Syntax, ValueId};

const STRAIGHT_LINE: &str = "a program is one block that ends in `ret`";

/// Reads what follows `define`, and gives the program with the token that names it.
pub fn function<'a>(mut cursor: Cursor<'a>, tables: &Tables) -> Parsed<(Token<'a>, Program)> {
    let cursor = &mut cursor;
    let parsed = ParsedAttributes::parse(cursor)?;
    let returns = Type::parse(cursor, tables)?;
    let token = cursor.expect_kind(Kind::Global, "a function name such as `@f`")?;
    let name = token.name()?.to_text();
    if split_intrinsic(&name).is_some() {
        return Err(token.fault("an intrinsic cannot be defined"));
    }
    let mut scope = Scope::new(Builder::new(name), tables);
    scope.builder.set_return(parsed.check(&returns)?, matches!(returns, Type::Struct(_)));
    let returned = cursor.list(["(", ")"], |cursor| parameter(cursor, &mut scope))?;
    attributes::skip_function_attributes(cursor, tables)?;
    while cursor.peek().kind == Kind::Metadata {
        cursor.skip_metadata()?;
    }
    let results = block(cursor, &mut scope, &returns)?;
    if let Some((attribute, _)) = returned.iter().flatten().find(|(_, value)| results != [*value]) {
        return Err(attribute
            .outside("`returned` on another value than `ret` has", "it could change a result"));
    }
    Ok((token, scope.builder.finish(&results).map_err(|error| token.fault(error))?))
}

/// Adds a parameter, and gives it with its `returned` attribute if it has one.
fn parameter<'a>(
    cursor: &mut Cursor<'a>,
    scope: &mut Scope,
) -> Parsed<Option<(Token<'a>, ValueId)>> {
    let start = cursor.peek();
    let of = Type::parse(cursor, scope.tables)?;
    let Type::Integer(width) = of else {
        return Err(start.outside("a struct parameter", "pass its fields"));
    };
    let mut parsed = ParsedAttributes::parse(cursor)?;
    let returned = parsed.returned.take();
    let written = (cursor.peek().kind == Kind::Local).then(|| cursor.take());
    let value = scope.builder.parameter(width);
    scope.builder.set_last_parameter_attributes(parsed.check(&of)?);
    let name = scope.declare(written, start)?;
    scope.define(name, Typed { of, fields: vec![value] });
    Ok(returned.map(|attribute| (attribute, value)))
}

/// Reads `{ ... }`, and gives the returned values.
fn block(cursor: &mut Cursor, scope: &mut Scope, returns: &Type) -> Parsed<Vec<ValueId>> {
    cursor.expect("{")?;
    let label = (cursor.second().text == ":").then(|| cursor.take());
    cursor.eat(":");
    scope.declare(label, cursor.peek())?;
    while !cursor.eat("ret") {
        let start = cursor.peek();
        statement(cursor, scope)?;
        limits::check_ops(&scope.builder).map_err(|limit| start.fault(limit))?;
    }
    let start = cursor.peek();
    let value = scope.typed(cursor)?;
    if value.of != *returns {
        return Err(start.fault(format!("the function returns {returns}, not {}", value.of)));
    }
    attributes::attachments(cursor, scope.tables, None)?;
    while cursor.eat("uselistorder") {
        while !cursor.at("{") {
            cursor.skip()?;
        }
        cursor.skip()?;
    }
    if cursor.second().text == ":" {
        return Err(cursor.peek().outside("a second block", STRAIGHT_LINE));
    }
    cursor.expect("}")?;
    if !module::at_entity_or_end(cursor) {
        return Err(cursor.peek().unexpected("`define`, `declare` or a `;` comment"));
    }
    Ok(value.fields)
}

fn statement(cursor: &mut Cursor, scope: &mut Scope) -> Parsed<()> {
    if attributes::is_debug_record(cursor.peek()) {
        cursor.take();
        return cursor.skip_arguments();
    }
    let written = (cursor.peek().kind == Kind::Local).then(|| cursor.take());
    if written.is_some() {
        cursor.expect("=")?;
    }
    if matches!(cursor.peek().text, "tail" | "musttail" | "notail")
        && cursor.second().text == "call"
    {
        cursor.take();
    }
    let keyword = cursor.expect_kind(Kind::Word, "an instruction or `ret`")?;
    if keyword.text == "call" && cursor.eat("void") {
        return call::skip_debug_call(cursor, scope.tables);
    }
    let name = scope.declare(written, keyword)?;
    let value = match keyword.text {
        "call" => call::parse(cursor, scope)?,
        "extractvalue" => extract(cursor, scope)?,
        "insertvalue" => insert(cursor, scope)?,
        _ => instruction(keyword, cursor, scope)?,
    };
    if matches!(keyword.text, "extractvalue" | "insertvalue") {
        scope.alias(name, value);
    } else {
        scope.define(name, value);
    }
    attributes::attachments(cursor, scope.tables, None)
}

/// Reads an op that is written with a keyword.
fn instruction(keyword: Token, cursor: &mut Cursor, scope: &mut Scope) -> Parsed<Typed> {
    let mut flags = Flags::NONE;
    while let Some(flag) = Flag::from_name(cursor.peek().text) {
        flags = flags.with(flag);
        cursor.take();
    }
    let op = op(keyword, cursor)?;
    if matches!(op, Op::Select | Op::Freeze) {
        return field_by_field(keyword, op, flags, cursor, scope);
    }
    let width = types::integer(cursor)?;
    let mut operands = vec![scope.scalar(cursor, width)?];
    while operands.len() < op.signature().operands().len() {
        cursor.expect(",")?;
        operands.push(scope.scalar(cursor, width)?);
    }
    let mut target = None;
    if op.signature().has_target() {
        cursor.expect("to")?;
        target = Some(types::integer(cursor)?);
    }
    let fields = scope
        .builder
        .instruction(op, flags, &operands, target)
        .map_err(|error| keyword.fault(error))?;
    Ok(Typed { of: Type::Integer(scope.builder.width(fields[0])), fields })
}

pub(super) fn op(keyword: Token, cursor: &mut Cursor) -> Parsed<Op> {
    if keyword.text == "icmp" {
        let predicate = cursor.take();
        let op = format!("icmp.{}", predicate.text).parse();
        return op.map_err(|_| predicate.unexpected("a predicate such as `eq` or `ult`"));
    }
    match keyword.text.parse::<Op>() {
        Ok(op) if op.syntax() != Syntax::Keyword => {
            let namespace = namespace(op.syntax()).unwrap_or_default();
            Err(keyword.fault(format!("`{op}` is written as a call of `@{namespace}{op}`")))
        }
        Ok(op) if op.signature() != Signature::Compare => Ok(op),
        _ => Err(not_an_op(keyword, cursor)),
    }
}

fn not_an_op(keyword: Token, cursor: &Cursor) -> Fault {
    let why = match keyword.text {
        _ if cursor.at(":") => return keyword.outside("a second block", STRAIGHT_LINE),
        "br" | "switch" | "indirectbr" | "phi" | "invoke" | "callbr" | "unreachable" => {
            STRAIGHT_LINE
        }
        "alloca" | "load" | "store" | "getelementptr" | "atomicrmw" | "cmpxchg" | "fence"
        | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "addrspacecast" => "a program has no memory",
        "fneg" | "fadd" | "fsub" | "fmul" | "fdiv" | "frem" | "fcmp" | "fpext" | "fptrunc"
        | "fptoui" | "fptosi" | "uitofp" | "sitofp" | "bitcast" | "extractelement"
        | "insertelement" | "shufflevector" => "a program has only scalar integers",
        unknown => return keyword.fault(format!("unknown instruction `{unknown}`")),
    };
    keyword.outside(&format!("`{}`", keyword.text), why)
}

/// Reads `select` or `freeze`, which also take structs.
fn field_by_field(
    keyword: Token,
    op: Op,
    flags: Flags,
    cursor: &mut Cursor,
    scope: &mut Scope,
) -> Parsed<Typed> {
    let mut condition = None;
    if op == Op::Select {
        condition = Some(scope.typed_scalar(cursor)?);
        cursor.expect(",")?;
    }
    let mut value = scope.typed(cursor)?;
    let mut otherwise = Vec::new();
    if op == Op::Select {
        cursor.expect(",")?;
        let (start, arm) = (cursor.peek(), scope.typed(cursor)?);
        if arm.of != value.of {
            return Err(
                start.fault(format!("this arm is {}, but the other is {}", arm.of, value.of))
            );
        }
        otherwise = arm.fields;
    }
    for (position, field) in value.fields.iter_mut().enumerate() {
        let operands = [condition, Some(*field), otherwise.get(position).copied()];
        let operands: Vec<_> = operands.into_iter().flatten().collect();
        *field = scope
            .builder
            .instruction(op, flags, &operands, None)
            .map_err(|error| keyword.fault(error))?[0];
    }
    Ok(value)
}

fn extract(cursor: &mut Cursor, scope: &mut Scope) -> Parsed<Typed> {
    let whole = scope.typed(cursor)?;
    let position = field_position(cursor, &whole.of)?;
    Ok(Typed {
        of: Type::Integer(whole.of.fields()[position]),
        fields: vec![whole.fields[position]],
    })
}

fn insert(cursor: &mut Cursor, scope: &mut Scope) -> Parsed<Typed> {
    let mut whole = scope.typed(cursor)?;
    cursor.expect(",")?;
    let (start, field) = (cursor.peek(), scope.typed_scalar(cursor)?);
    let position = field_position(cursor, &whole.of)?;
    let (wanted, found) = (whole.of.fields()[position], scope.builder.width(field));
    if wanted != found {
        return Err(start.fault(format!("field {position} is {wanted}, not {found}")));
    }
    whole.fields[position] = field;
    Ok(whole)
}

fn field_position(cursor: &mut Cursor, of: &Type) -> Parsed<usize> {
    cursor.expect(",")?;
    let token = cursor.expect_kind(Kind::Word, "the number of a field")?;
    match (of, token.text.parse()) {
        (Type::Struct(fields), Ok(position)) if position < fields.len() => Ok(position),
        _ => Err(token.fault(format!("{of} has no field {}", token.text))),
    }
}
