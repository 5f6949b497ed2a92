//! Integers, and flat structs of them.

use std::fmt;

use super::cursor::Cursor;
use super::diagnostic::Parsed;
use super::lexer::{Kind, Token};
use super::limits;
use super::tables::Tables;
use crate::{Error, Width};

/// A use of a named type is short, but takes work for each field. The limit keeps parsing linear.
const MAX_NAMED_FIELDS: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Integer(Width),
    Struct(Vec<Width>),
}

impl Type {
    /// The type of an instruction's results.
    pub fn of(widths: Vec<Width>) -> Self {
        if let [width] = widths[..] { Self::Integer(width) } else { Self::Struct(widths) }
    }

    pub fn fields(&self) -> &[Width] {
        match self {
            Self::Integer(width) => std::slice::from_ref(width),
            Self::Struct(fields) => fields,
        }
    }

    pub fn parse(cursor: &mut Cursor, tables: &Tables) -> Parsed<Self> {
        let token = cursor.peek();
        if token.kind != Kind::Local {
            return Self::unnamed(cursor);
        }
        cursor.take();
        refuse_pointer(token, cursor)?;
        let undefined = || token.fault(format!("the type `{}` is not defined", token.text));
        let mut definition = *tables.types.get(&token.name()?).ok_or_else(undefined)?;
        let named = Self::unnamed(&mut definition)?;
        if named.fields().len() > MAX_NAMED_FIELDS {
            return Err(token.fault(format!("a named type has at most {MAX_NAMED_FIELDS} fields")));
        }
        Ok(named)
    }

    fn unnamed(cursor: &mut Cursor) -> Parsed<Self> {
        let token = cursor.peek();
        if token.text != "{" {
            return integer(cursor).map(Self::Integer);
        }
        let fields = cursor.list(["{", "}"], integer)?;
        limits::check_fields(fields.len()).map_err(|limit| token.fault(limit))?;
        if fields.is_empty() {
            return Err(token.outside("an empty struct", "it holds no integer"));
        }
        refuse_pointer(token, cursor)?;
        Ok(Self::Struct(fields))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(width) => width.fmt(f),
            Self::Struct(fields) => {
                let fields: Vec<_> = fields.iter().map(Width::to_string).collect();
                write!(f, "{{ {} }}", fields.join(", "))
            }
        }
    }
}

const ONLY_INTEGERS: &str = "only integers from i1 to i1024 are supported here";

/// Reads `iN`.
pub(super) fn integer(cursor: &mut Cursor) -> Parsed<Width> {
    let token = cursor.take().bounded()?;
    let what = match (token.text.parse(), token.text) {
        (Ok(width), _) => return refuse_pointer(token, cursor).map(|()| width),
        (Err(error @ Error::UnsupportedWidth(_)), _) => return Err(token.fault(error)),
        (_, "<") if cursor.at("{") => "a packed struct",
        (_, "<") => "a vector",
        (_, "[") => "an array",
        (_, "{") => "a struct",
        (_, "ptr") => "a pointer",
        (_, "half" | "bfloat" | "float" | "double" | "fp128" | "x86_fp80" | "ppc_fp128") => {
            "floating point"
        }
        (_, "void" | "opaque" | "target" | "token" | "label" | "metadata" | "...") => {
            &format!("`{}`", token.text)
        }
        _ if token.kind == Kind::Local && !matches!(cursor.peek().text, "," | ")") => {
            "a named type"
        }
        _ => return Err(token.unexpected("a type such as i128")),
    };
    Err(token.outside(what, ONLY_INTEGERS))
}

fn refuse_pointer(pointee: Token, cursor: &Cursor) -> Parsed<()> {
    if cursor.at("*") || cursor.at("addrspace") {
        return Err(pointee.outside("a pointer", ONLY_INTEGERS));
    }
    Ok(())
}
