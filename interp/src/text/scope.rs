//! The values of one function: their names, their numbers and their uses.

use std::collections::{HashMap, HashSet};

use super::cursor::Cursor;
use super::diagnostic::Parsed;
use super::lexer::{Kind, Name, Token};
use super::limits::MAX_NAME_LENGTH;
use super::literal;
use super::tables::Tables;
use super::types::{self, Type};
use crate::{Builder, Value, ValueId, Width};

/// A value of the text: one scalar, or one for each field of a struct.
#[derive(Clone)]
pub(super) struct Typed {
    pub of: Type,
    pub fields: Vec<ValueId>,
}

pub(super) struct Scope<'a> {
    pub builder: Builder,
    pub tables: &'a Tables<'a>,
    locals: HashMap<Name, Typed>,
    next_number: u64,
    /// Fields that go by their struct's name until an `extractvalue` gives them their own.
    unextracted: HashSet<ValueId>,
}

impl<'a> Scope<'a> {
    pub fn new(builder: Builder, tables: &'a Tables<'a>) -> Self {
        Self {
            builder,
            tables,
            locals: HashMap::new(),
            next_number: 0,
            unextracted: HashSet::new(),
        }
    }

    /// The name of a new value or block. What has none takes the next number; numbers may skip
    /// ahead, but never go back.
    pub fn declare(&mut self, written: Option<Token>, at: Token) -> Parsed<Name> {
        let at = written.unwrap_or(at);
        let name = match written {
            Some(token) => token.name()?,
            None => Name::Number(
                self.next_number.try_into().map_err(|_| at.fault("no number is left for this"))?,
            ),
        };
        match name {
            _ if self.locals.contains_key(&name) => {
                return Err(at.fault(format!("`{}` is defined twice", at.text)));
            }
            Name::Number(number) if u64::from(number) < self.next_number => {
                let next = self.next_number;
                return Err(at.fault(format!(
                    "expected `%{next}` or above: unnamed parameters, results and the entry block \
                     each take a number"
                )));
            }
            Name::Number(number) => self.next_number = u64::from(number) + 1,
            Name::Text(ref bytes) if bytes.len() > MAX_NAME_LENGTH => {
                return Err(at.fault(format!("a name has at most {MAX_NAME_LENGTH} bytes")));
            }
            Name::Text(_) => {}
        }
        Ok(name)
    }

    /// Names a parameter or the results of new instructions.
    pub fn define(&mut self, name: Name, value: Typed) {
        let text = name.to_text();
        if let Type::Integer(_) = value.of {
            self.builder.name(value.fields[0], text);
        } else {
            for (position, field) in value.fields.iter().enumerate() {
                self.builder.name(*field, format!("{text}.{position}"));
                self.unextracted.insert(*field);
            }
        }
        self.locals.insert(name, value);
    }

    /// Gives another name to values that exist already.
    pub fn alias(&mut self, name: Name, value: Typed) {
        if matches!(value.of, Type::Integer(_)) && self.unextracted.remove(&value.fields[0]) {
            self.builder.name(value.fields[0], name.to_text());
        }
        self.locals.insert(name, value);
    }

    /// Reads a type and a value of it.
    pub fn typed(&mut self, cursor: &mut Cursor) -> Parsed<Typed> {
        let of = Type::parse(cursor, self.tables)?;
        let fields = match &of {
            Type::Integer(width) => vec![self.scalar(cursor, *width)?],
            Type::Struct(widths) if cursor.at("{") => self.constant_struct(cursor, widths)?,
            Type::Struct(_) => {
                let token = cursor.take();
                let wanted = || token.unexpected(&format!("a value of type {of}"));
                self.named(token, &of)?.ok_or_else(wanted)?
            }
        };
        Ok(Typed { of, fields })
    }

    /// Reads `iN` and a value of it.
    pub fn typed_scalar(&mut self, cursor: &mut Cursor) -> Parsed<ValueId> {
        let width = types::integer(cursor)?;
        self.scalar(cursor, width)
    }

    /// Reads a value of type `width`.
    pub fn scalar(&mut self, cursor: &mut Cursor, width: Width) -> Parsed<ValueId> {
        let token = cursor.take();
        if let Some(fields) = self.named(token, &Type::Integer(width))? {
            return Ok(fields[0]);
        }
        if token.kind == Kind::Word && cursor.at("(") {
            return Err(token
                .outside(&format!("`{}(...)`", token.text), "an operand is a name or a literal"));
        }
        Ok(self.builder.literal(literal::in_code(token, width)?))
    }

    fn constant_struct(&mut self, cursor: &mut Cursor, widths: &[Width]) -> Parsed<Vec<ValueId>> {
        let open = cursor.peek();
        let fields = cursor.list(["{", "}"], |cursor| match cursor.second() {
            local if local.kind == Kind::Local => {
                Err(local.fault("a struct literal holds constants: use `insertvalue`"))
            }
            _ => self.typed_scalar(cursor),
        })?;
        let found: Vec<_> = fields.iter().map(|field| self.builder.width(*field)).collect();
        if found != widths {
            let (found, wanted) = (Type::Struct(found), Type::Struct(widths.to_vec()));
            return Err(open.fault(format!("this struct is {found}, not {wanted}")));
        }
        Ok(fields)
    }

    /// The fields of a local, or of a constant that every type has.
    fn named(&mut self, token: Token, of: &Type) -> Parsed<Option<Vec<ValueId>>> {
        let text = token.text;
        if token.kind == Kind::Local {
            return match self.locals.get(&token.name()?) {
                Some(local) if local.of == *of => Ok(Some(local.fields.clone())),
                Some(local) => Err(token.fault(format!("`{text}` is {}, not {of}", local.of))),
                None => Err(token.fault(format!("`{text}` is not defined before this use"))),
            };
        }
        let constant: fn(&mut Builder, Width) -> ValueId = match text {
            "poison" => Builder::poison,
            "undef" => Builder::undef,
            "zeroinitializer" => |builder, width| builder.literal(Value::zero(width)),
            _ => return Ok(None),
        };
        Ok(Some(of.fields().iter().map(|width| constant(&mut self.builder, *width)).collect()))
    }
}
