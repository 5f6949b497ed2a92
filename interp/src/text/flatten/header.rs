//! What a definition, a declaration or a call says about its values.

use super::Module;
use super::types::{Shape, Type, count};
use crate::text::attributes::{self, ParsedAttributes};
use crate::text::cursor::Cursor;
use crate::text::diagnostic::Parsed;
use crate::text::lexer::{Kind, Token};
use crate::text::{limits, types};
use crate::{Attributes, Width};

/// Promises about pointers. They are trusted, and not checked.
const TRUSTED: &str = "noalias nocapture captures nofree nonnull dereferenceable \
    dereferenceable_or_null readonly readnone writeonly writable initializes dead_on_unwind \
    dead_on_return";

/// A type with its attributes.
#[derive(Clone)]
pub(super) struct Slot<'a> {
    pub of: Type,
    pub attributes: Attributes,
    pub align: Option<usize>,
    /// `byval` or `sret`, and its type.
    pub pointee: Option<(&'a str, Type)>,
    /// The attributes that a caller must repeat, each followed by a space.
    pub passing: String,
}

pub(super) struct Header<'a> {
    pub name: Token<'a>,
    pub result: Slot<'a>,
    pub parameters: Vec<(Slot<'a>, Option<Token<'a>>)>,
    pub never_returns: bool,
    /// What follows it.
    pub body: Cursor<'a>,
}

impl<'a> Module<'a> {
    /// Reads what follows `define` or `declare`.
    pub(super) fn header(&self, mut body: Cursor<'a>) -> Parsed<Header<'a>> {
        let cursor = &mut body;
        let result = self.result_slot(cursor)?;
        let name = cursor.expect_kind(Kind::Global, "a function name such as `@f`")?;
        let parameters = cursor.list(["(", ")"], |cursor| {
            let slot = self.slot(cursor)?;
            Ok((slot, (cursor.peek().kind == Kind::Local).then(|| cursor.take())))
        })?;
        let never_returns = self.never_returns(cursor)?;
        while cursor.peek().kind == Kind::Metadata && cursor.second().text != "=" {
            cursor.skip_metadata()?;
        }
        Ok(Header { name, result, parameters, never_returns, body })
    }

    /// Reads a type and then its attributes.
    pub(super) fn slot(&self, cursor: &mut Cursor<'a>) -> Parsed<Slot<'a>> {
        let of = self.value_type(cursor)?;
        self.attributed(cursor, |_| Ok(of))
    }

    /// Reads attributes and then their type.
    pub(super) fn result_slot(&self, cursor: &mut Cursor<'a>) -> Parsed<Slot<'a>> {
        self.attributed(cursor, |cursor| self.value_type(cursor))
    }

    pub(super) fn value_type(&self, cursor: &mut Cursor) -> Parsed<Type> {
        let (start, of) = (cursor.peek(), self.parse_type(cursor)?);
        limits::check_fields(of.scalars).map_err(|limit| start.fault(limit))?;
        Ok(of)
    }

    /// Reads the attributes of a function or a call, and says whether `noreturn` is one.
    pub(super) fn never_returns(&self, cursor: &mut Cursor) -> Parsed<bool> {
        let mut found = false;
        while let Err(fault) = attributes::skip_function_attributes(cursor, &self.tables) {
            if &self.text[fault.span.clone()] != "noreturn" {
                return Err(fault);
            }
            found = true;
            cursor.eat("noreturn");
        }
        Ok(found)
    }

    /// Reads the metadata that ends an instruction, and gives what it promises of the result.
    pub(super) fn attachments(&self, cursor: &mut Cursor<'a>, of: &Type) -> Parsed<Attributes> {
        let mut parsed = ParsedAttributes::default();
        attributes::attachments(cursor, &self.tables, Some(&mut parsed))?;
        checked(parsed, of)
    }

    fn attributed(
        &self,
        cursor: &mut Cursor<'a>,
        of: impl FnOnce(&mut Cursor<'a>) -> Parsed<Type>,
    ) -> Parsed<Slot<'a>> {
        let (mut parsed, mut start) = (ParsedAttributes::default(), *cursor);
        let (mut align, mut pointee, mut passing) = (None, None, String::new());
        loop {
            parsed.extend(cursor)?;
            let word = cursor.peek().text;
            if cursor.eat("align") {
                align = Some(alignment(cursor)?);
            } else if cursor.eat("byval") || cursor.eat("sret") {
                cursor.expect("(")?;
                pointee = Some((word, self.value_type(cursor)?));
                cursor.expect(")")?;
            } else if TRUSTED.split(' ').any(|known| known == word) {
                cursor.take();
                cursor.skip_arguments()?;
            } else {
                break;
            }
        }
        while start.peek().start < cursor.peek().start {
            let word = start.peek().text;
            if word == "cc" {
                passing += &format!("cc {} ", start.second().text);
            } else if attributes::affects_passing(word) {
                passing += &format!("{word} ");
            }
            start.skip()?;
        }
        let of = of(cursor)?;
        if pointee.is_some() && of.shape != Shape::Pointer {
            return Err(start.peek().fault("only a pointer can be `byval` or `sret`"));
        }
        Ok(Slot { attributes: checked(parsed, &of)?, of, align, pointee, passing })
    }
}

fn checked(mut parsed: ParsedAttributes, of: &Type) -> Parsed<Attributes> {
    parsed.returned = None;
    parsed.check(&types::Type::of(Vec::<Width>::from_iter(of.lane())))
}

pub(super) fn alignment(cursor: &mut Cursor) -> Parsed<usize> {
    let (token, align) = (cursor.peek(), count(cursor)?);
    if align.is_power_of_two() { Ok(align) } else { Err(token.unexpected("a power of two")) }
}
