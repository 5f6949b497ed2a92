//! The types of whole functions, and where their parts lie in memory.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use super::Module;
use crate::Width;
use crate::text::cursor::Cursor;
use crate::text::diagnostic::Parsed;
use crate::text::lexer::{Kind, Token};
use crate::text::types::integer;

const MAX_DEPTH: usize = 32;
/// The most bytes in an object, and the most scalars.
const MAX_SIZE: usize = 1 << 20;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Void,
    Integer(Width),
    Pointer,
    Vector(usize, Width),
    Array(usize, Type),
    /// Each field with its offset, and whether the struct is packed.
    Struct(Vec<(usize, Type)>, bool),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Measured {
    pub shape: Shape,
    pub scalars: usize,
    /// The distance in bytes between two of them in an array.
    pub size: usize,
    pub align: usize,
    /// A named struct is not the same type as its fields in braces.
    name: Option<String>,
    /// How many types it is made of, with itself. Named types can double that at each step.
    nodes: usize,
}

pub(super) type Type = Rc<Measured>;

/// One scalar of a type.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub offset: usize,
    /// `None` for a pointer.
    pub width: Option<Width>,
    /// Whether it shares its bytes with other lanes.
    pub is_packed: bool,
}

impl Measured {
    /// The type of an integer, or of a vector's lanes.
    pub fn lane(&self) -> Option<Width> {
        match self.shape {
            Shape::Integer(width) | Shape::Vector(_, width) => Some(width),
            _ => None,
        }
    }

    /// A field or an element, with its offset and the position of its first scalar.
    pub fn member(&self, at: usize) -> Option<(Type, usize, usize)> {
        match &self.shape {
            Shape::Array(count, of) if at < *count => {
                Some((of.clone(), at * of.size, at * of.scalars))
            }
            Shape::Struct(fields, _) => {
                let (offset, of) = fields.get(at)?;
                Some((of.clone(), *offset, fields[..at].iter().map(|it| it.1.scalars).sum()))
            }
            _ => None,
        }
    }

    pub fn parts(&self) -> Vec<Part> {
        let moved = |offset: usize, of: &Type| {
            of.parts().into_iter().map(move |it| Part { offset: offset + it.offset, ..it })
        };
        match self.shape {
            _ if self.scalars == 0 => Vec::new(),
            Shape::Vector(count, width) => {
                let (bits, width) = (width.bits() as usize, Some(width));
                let lane = |at| Part { offset: at * bits / 8, width, is_packed: bits % 8 != 0 };
                (0..count).map(lane).collect()
            }
            Shape::Array(count, ref of) => {
                (0..count).flat_map(|at| moved(at * of.size, of)).collect()
            }
            Shape::Struct(ref fields, _) => {
                fields.iter().flat_map(|(at, of)| moved(*at, of)).collect()
            }
            _ => vec![Part { offset: 0, width: self.lane(), is_packed: false }],
        }
    }
}

impl fmt::Display for Measured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.name, &self.shape) {
            (Some(name), _) => f.write_str(name),
            (_, Shape::Void) => f.write_str("void"),
            (_, Shape::Integer(width)) => width.fmt(f),
            (_, Shape::Pointer) => f.write_str("ptr"),
            (_, Shape::Vector(count, width)) => write!(f, "<{count} x {width}>"),
            (_, Shape::Array(count, of)) => write!(f, "[{count} x {of}]"),
            (_, Shape::Struct(fields, is_packed)) => {
                let fields = Vec::from_iter(fields.iter().map(|it| it.1.to_string())).join(", ");
                if *is_packed { write!(f, "<{{ {fields} }}>") } else { write!(f, "{{ {fields} }}") }
            }
        }
    }
}

/// What a module's `target datalayout` says.
pub(super) struct Layout {
    pub is_stated: bool,
    pub is_big_endian: bool,
    /// Whether all structs have a least alignment, or an index is narrower than a pointer.
    pub is_unusual: bool,
    pub pointer: Width,
    /// Alignments in bytes, by the letter of the kind of type and its size in bits.
    alignments: BTreeMap<(char, usize), usize>,
}

impl Layout {
    pub fn new(stated: Option<&str>) -> Self {
        const DEFAULT: &str = "p:64:64-i8:8-i16:16-i32:32-i64:32-v64:64-v128:128";
        let (pointer, alignments) = (Width::BOOL, BTreeMap::new());
        let mut layout = Self {
            is_stated: stated.is_some(),
            is_big_endian: false,
            is_unusual: false,
            pointer,
            alignments,
        };
        for item in DEFAULT.split('-').chain(stated.unwrap_or_default().split(['-', '"'])) {
            let mut characters = item.chars();
            let letter = characters.next().unwrap_or_default();
            let numbers = characters.as_str().split(':').map(|it| it.parse::<u16>().unwrap_or(0));
            let (bits, align) = match (letter, &Vec::from_iter(numbers)[..]) {
                ('p', &[0, bits, align, ref rest @ ..]) => {
                    layout.is_unusual |= rest.get(1).is_some_and(|index| *index != bits);
                    layout.pointer = Width::new(bits.into()).unwrap_or(layout.pointer);
                    (0, align)
                }
                ('a', &[_, align, ..]) => {
                    layout.is_unusual |= align > 8;
                    continue;
                }
                ('i' | 'v', &[bits, align, ..]) => (bits, align),
                _ => {
                    layout.is_big_endian |= item == "E";
                    continue;
                }
            };
            layout.alignments.insert((letter, bits.into()), usize::from(align / 8).max(1));
        }
        layout
    }

    /// `None` if the type is too large.
    fn measure(&self, mut shape: Shape, name: Option<String>) -> Option<Measured> {
        let (scalars, bytes, align, nodes) = match &mut shape {
            Shape::Void => (0, 0, 1, 0),
            Shape::Pointer => (1, bytes(self.pointer), self.alignments[&('p', 0)], 0),
            Shape::Integer(width) => {
                let mut larger = self.alignments.range(('i', width.bits() as usize)..('j', 0));
                let (_, align) = larger.next().or(self.alignments.range(..('j', 0)).next_back())?;
                (1, bytes(*width), *align, 0)
            }
            Shape::Vector(count, width) => {
                let bits = count.checked_mul(width.bits() as usize).filter(|it| *it > 0)?;
                let natural = bits.div_ceil(8).next_power_of_two();
                (
                    *count,
                    bits.div_ceil(8),
                    *self.alignments.get(&('v', bits)).unwrap_or(&natural),
                    0,
                )
            }
            Shape::Array(count, of) => {
                (count.checked_mul(of.scalars)?, count.checked_mul(of.size)?, of.align, of.nodes)
            }
            Shape::Struct(fields, is_packed) => {
                let (mut scalars, mut end, mut align, mut nodes) = (0, 0_usize, 1, 0);
                for (offset, of) in fields {
                    let own = if *is_packed { 1 } else { of.align };
                    *offset = end.next_multiple_of(own);
                    (scalars, nodes) = (scalars + of.scalars, nodes + of.nodes);
                    (end, align) = (*offset + of.size, align.max(own));
                }
                (scalars, end, align, nodes)
            }
        };
        let (size, nodes) = (bytes.checked_next_multiple_of(align)?, nodes + 1);
        (size.max(scalars).max(nodes) <= MAX_SIZE).then_some(Measured {
            shape,
            scalars,
            size,
            align,
            name,
            nodes,
        })
    }
}

pub(super) fn bytes(width: Width) -> usize {
    width.bits().div_ceil(8) as usize
}

pub(super) fn count(cursor: &mut Cursor) -> Parsed<usize> {
    let token = cursor.take().bounded()?;
    token.text.parse::<u32>().map(|it| it as usize).map_err(|_| token.unexpected("a count"))
}

impl Module<'_> {
    pub(super) fn parse_type(&self, cursor: &mut Cursor) -> Parsed<Type> {
        self.nested_type(cursor, None, 0)
    }

    pub(super) fn make_type(&self, shape: Shape, at: Token) -> Parsed<Type> {
        self.named_type(shape, None, at)
    }

    fn named_type(&self, shape: Shape, name: Option<Token>, at: Token) -> Parsed<Type> {
        let name = name.filter(|_| matches!(shape, Shape::Struct(..)));
        let measured = self.layout.measure(shape, name.map(|it| it.text.to_owned()));
        measured
            .map(Rc::new)
            .ok_or_else(|| at.fault("a type takes at most 1 MiB, and a vector has a lane"))
    }

    fn nested_type(&self, cursor: &mut Cursor, name: Option<Token>, depth: usize) -> Parsed<Type> {
        let token = cursor.peek();
        let inner = |cursor: &mut Cursor| self.nested_type(cursor, None, depth + 1);
        let fields = |cursor: &mut Cursor| cursor.list(["{", "}"], |it| Ok((0, inner(it)?)));
        let shape = if depth > MAX_DEPTH {
            return Err(token.fault(format!("types nest at most {MAX_DEPTH} deep")));
        } else if token.kind == Kind::Local {
            let name = cursor.take().name()?;
            if let Some(known) = self.named_types.borrow().get(&name) {
                return Ok(known.clone());
            }
            let undefined = || token.fault(format!("the type `{}` is not defined", token.text));
            let mut definition = *self.tables.types.get(&name).ok_or_else(undefined)?;
            let named = self.nested_type(&mut definition, Some(token), depth + 1)?;
            self.named_types.borrow_mut().insert(name, named.clone());
            return Ok(named);
        } else if cursor.eat("void") {
            Shape::Void
        } else if cursor.eat("ptr") {
            Shape::Pointer
        } else if cursor.at("{") {
            Shape::Struct(fields(cursor)?, false)
        } else if cursor.eat("[") {
            let count = count(cursor)?;
            cursor.expect("x")?;
            (Shape::Array(count, inner(cursor)?), cursor.expect("]")?).0
        } else if cursor.second().text == "{" && cursor.eat("<") {
            (Shape::Struct(fields(cursor)?, true), cursor.expect(">")?).0
        } else if cursor.eat("<") {
            let count = count(cursor)?;
            cursor.expect("x")?;
            (Shape::Vector(count, integer(cursor)?), cursor.expect(">")?).0
        } else {
            Shape::Integer(integer(cursor)?)
        };
        self.named_type(shape, name, token)
    }
}
