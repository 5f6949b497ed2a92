//! Operands: names, constants of any type, and constant globals.

use super::Flattener;
use super::bytes::Byte;
use super::header::alignment;
use super::scalars::Scalar;
use super::types::{Shape, Type};
use crate::text::cursor::Cursor;
use crate::text::diagnostic::Parsed;
use crate::text::lexer::{Kind, Token, unescape};
use crate::text::literal;
use crate::{Definition, Value, ValueId, Width};

const MAX_NESTING: usize = 48;

/// A value of the text, as its scalars in order.
pub(super) struct Typed {
    pub of: Type,
    pub scalars: Vec<Scalar>,
}

impl<'a> Flattener<'a> {
    /// Reads a type and a value of it.
    pub fn typed(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Typed> {
        let of = self.module.value_type(cursor)?;
        Ok(Typed { scalars: self.operand(cursor, &of)?, of })
    }

    pub fn typed_as(&mut self, cursor: &mut Cursor<'a>, wanted: &Type) -> Parsed<Vec<Scalar>> {
        let (start, of) = (cursor.peek(), self.module.parse_type(cursor)?);
        if of != *wanted {
            return Err(start.fault(format!("expected {wanted}, found {of}")));
        }
        self.operand(cursor, &of)
    }

    pub fn integer(&mut self, cursor: &mut Cursor<'a>) -> Parsed<ValueId> {
        let (start, value) = (cursor.peek(), self.typed(cursor)?);
        match value.of.shape {
            Shape::Integer(_) => Ok(value.scalars[0].bits),
            _ => Err(start.fault(format!("expected an integer, found {}", value.of))),
        }
    }

    pub fn integer_of(&mut self, cursor: &mut Cursor<'a>, width: Width) -> Parsed<ValueId> {
        let of = self.module.make_type(Shape::Integer(width), self.at)?;
        Ok(self.typed_as(cursor, &of)?[0].bits)
    }

    pub fn address(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Scalar> {
        let of = self.module.make_type(Shape::Pointer, self.at)?;
        Ok(self.typed_as(cursor, &of)?[0])
    }

    /// Poison or `undef` in every scalar, or else zero. Such a pointer has no object.
    pub fn filled(&mut self, of: &Type, with: Definition) -> Vec<Scalar> {
        let scalar = |part: super::types::Part| {
            let width = part.width.unwrap_or(self.module.layout.pointer);
            let bits = match with {
                Definition::Poison | Definition::Undef => self.builder.constant(width, with),
                _ => self.number(width, 0),
            };
            Scalar { bits, provenance: part.width.is_none().then_some(0) }
        };
        of.parts().into_iter().map(scalar).collect()
    }

    pub fn operand(&mut self, cursor: &mut Cursor<'a>, of: &Type) -> Parsed<Vec<Scalar>> {
        self.spend(1 + of.scalars)?;
        if self.nesting == MAX_NESTING {
            return Err(cursor.peek().fault(format!("constants nest at most {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let scalars = self.nested_operand(cursor, of);
        self.nesting -= 1;
        scalars
    }

    fn nested_operand(&mut self, cursor: &mut Cursor<'a>, of: &Type) -> Parsed<Vec<Scalar>> {
        let (mut start, token) = (*cursor, cursor.take());
        let zero = Definition::Literal(Value::zero(Width::BOOL));
        let mut scalars = Vec::new();
        match (token.text, &of.shape) {
            _ if token.kind == Kind::Local => {
                let local = self.local(token)?;
                if local.of != *of {
                    return Err(token.fault(format!("`{}` is {}, not {of}", token.text, local.of)));
                }
                scalars = local.scalars;
            }
            ("poison", _) => scalars = self.filled(of, Definition::Poison),
            ("undef", _) => scalars = self.filled(of, Definition::Undef),
            ("zeroinitializer", _) | ("null", Shape::Pointer) => scalars = self.filled(of, zero),
            ("getelementptr", Shape::Pointer) => scalars.push(self.element_pointer(cursor)?),
            (_, Shape::Pointer) if token.kind == Kind::Global => scalars.push(self.global(token)?),
            (_, Shape::Integer(width)) => {
                scalars.push(self.builder.literal(literal::in_code(token, *width)?).into());
            }
            ("splat", Shape::Vector(count, width)) => {
                scalars = cursor.list(["(", ")"], |it| Ok(self.integer_of(it, *width)?.into()))?;
                scalars = scalars[..scalars.len().min(1)].repeat(*count);
            }
            ("c", Shape::Array(_, byte)) if byte.to_string() == "i8" => {
                let text = cursor.expect_kind(Kind::String, "a string")?.text;
                let width = byte.lane().expect("it is i8");
                let bytes = unescape(&text[1..text.len() - 1]).into_iter();
                scalars.extend(bytes.map(|it| Scalar::from(self.number(width, it.into()))));
            }
            ("<", Shape::Vector(_, width)) => {
                scalars = start.list(["<", ">"], |it| Ok(self.integer_of(it, *width)?.into()))?;
                *cursor = start;
            }
            ("[", Shape::Array(_, element)) => {
                scalars = start.list(["[", "]"], |it| self.typed_as(it, element))?.concat();
                *cursor = start;
            }
            ("{" | "<", Shape::Struct(fields, is_packed)) => {
                let (mut fields, mut inner) =
                    (fields.iter(), if *is_packed { *cursor } else { start });
                let field = |cursor: &mut Cursor<'a>| match fields.next() {
                    Some((_, of)) => self.typed_as(cursor, of),
                    None => Err(cursor.peek().unexpected("`}`")),
                };
                scalars = inner.list(["{", "}"], field)?.concat();
                if *is_packed {
                    inner.expect(">")?;
                }
                *cursor = inner;
            }
            _ => return Err(token.unexpected(&format!("a value of type {of}"))),
        }
        if scalars.len() != of.scalars {
            return Err(token.fault(format!(
                "{of} has {} scalars, not {}",
                of.scalars,
                scalars.len()
            )));
        }
        Ok(scalars)
    }

    fn global(&mut self, token: Token) -> Parsed<Scalar> {
        const FIXED: &str = "private internal linkonce_odr weak_odr dso_local hidden protected \
            unnamed_addr local_unnamed_addr";
        let name = token.name()?;
        if let Some(known) = self.globals.get(&name) {
            return Ok(*known);
        }
        let unknown = || token.fault(format!("`{}` is not a constant of this module", token.text));
        let cursor = &mut self.module.globals.get(&name).copied().ok_or_else(unknown)?;
        while FIXED.split(' ').any(|word| cursor.eat(word)) {}
        cursor.expect("constant").map_err(|_| unknown())?;
        let of = self.module.parse_type(cursor)?;
        let (scalars, mut align) = (self.operand(cursor, &of)?, of.align);
        while !cursor.at_line_end() {
            if cursor.take().text == "align" {
                align = alignment(cursor)?;
            }
        }
        let mut contents = self.encode(&of, &scalars)?;
        contents.resize(of.size, Byte::Undef);
        let pointer = self.allocate(contents, align, true)?;
        self.globals.insert(name, pointer);
        Ok(pointer)
    }
}
