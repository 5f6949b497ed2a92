//! Every LLVM type, as the list of scalars that it holds.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use limbwise_interp::Width;
use limbwise_interp::parts::{Cursor, Kind, Name, Parsed, Tables, Token};

/// The limits keep the work for each token, and the stack, bounded.
const MAX_LANES: usize = 256;
const MAX_DEPTH: usize = 32;

const TOO_LARGE: &str = "a type of more than 256 scalars";

#[derive(Default)]
pub(super) struct Type {
    /// The scalars in order, with no width for one that is not modelled.
    pub lanes: Vec<Option<Width>>,
    /// The members of a struct or an array.
    members: Vec<Rc<Type>>,
    /// Why a scalar or a vector is not modelled.
    pub obstacle: Option<&'static str>,
}

impl Type {
    fn opaque(obstacle: &'static str) -> Self {
        Self { lanes: vec![None], members: Vec::new(), obstacle: Some(obstacle) }
    }

    fn aggregate(members: Vec<Rc<Self>>) -> Self {
        if members.iter().map(|it| it.lanes.len().max(1)).sum::<usize>() > MAX_LANES {
            return Self::opaque(TOO_LARGE);
        }
        let lanes = members.iter().flat_map(|member| member.lanes.iter().copied()).collect();
        Self { lanes, members, obstacle: None }
    }

    /// The width of an integer, or of the elements of an integer vector.
    pub fn element(&self) -> Option<Width> {
        self.lanes.first().copied().flatten().filter(|_| self.members.is_empty())
    }

    /// The first lane and the type of a member.
    pub fn member(&self, index: usize) -> Option<(usize, Rc<Self>)> {
        let member = Rc::clone(self.members.get(index)?);
        Some((self.members[..index].iter().map(|it| it.lanes.len()).sum(), member))
    }
}

pub(super) fn is_float(word: &str) -> bool {
    matches!(word, "half" | "bfloat" | "float" | "double" | "fp128" | "x86_fp80" | "ppc_fp128")
}

pub(super) fn integer_bits(word: &str) -> Option<u32> {
    word.strip_prefix('i')?.parse().ok().filter(|bits| *bits > 0)
}

/// Reads types. Those that are spelled alike are one allocation, so equal pointers mean one layout.
pub(super) struct Types<'a> {
    tables: &'a Tables<'a>,
    named: RefCell<HashMap<Name, Rc<Type>>>,
    spelled: RefCell<HashMap<Vec<&'a str>, Rc<Type>>>,
}

impl<'a> Types<'a> {
    pub fn new(tables: &'a Tables<'a>) -> Self {
        Self { tables, named: RefCell::default(), spelled: RefCell::default() }
    }

    pub fn parse(&self, cursor: &mut Cursor<'a>) -> Parsed<Rc<Type>> {
        self.nested(cursor, 0)
    }

    fn nested(&self, cursor: &mut Cursor<'a>, depth: usize) -> Parsed<Rc<Type>> {
        let mut start = *cursor;
        let first = cursor.peek();
        cursor.skip()?;
        if first.text == "target" {
            cursor.skip_arguments()?;
        }
        if skip_pointer(cursor)? {
            return Ok(Rc::new(Type::opaque("a pointer")));
        } else if depth > MAX_DEPTH {
            return Ok(Rc::new(Type::opaque("a deeply nested type")));
        } else if first.kind == Kind::Local {
            return self.named(first, depth);
        }
        let (mut spelling, mut reader) = (Vec::new(), start);
        while reader.peek().start < cursor.peek().start {
            spelling.push(reader.take().text);
        }
        if let Some(known) = self.spelled.borrow().get(&spelling) {
            return Ok(Rc::clone(known));
        }
        let new = Rc::new(self.literal(&mut start, depth + 1)?);
        self.spelled.borrow_mut().insert(spelling, Rc::clone(&new));
        Ok(new)
    }

    fn named(&self, token: Token, depth: usize) -> Parsed<Rc<Type>> {
        let name = token.name()?;
        if let Some(known) = self.named.borrow().get(&name) {
            return Ok(Rc::clone(known));
        }
        let undefined = || token.fault(format!("the type `{}` is not defined", token.text));
        let mut definition = *self.tables.types.get(&name).ok_or_else(undefined)?;
        // This placeholder stops a recursive type.
        self.named.borrow_mut().insert(name.clone(), Rc::new(Type::opaque("an opaque type")));
        let resolved = self.nested(&mut definition, depth + 1)?;
        self.named.borrow_mut().insert(name, Rc::clone(&resolved));
        Ok(resolved)
    }

    fn literal(&self, cursor: &mut Cursor<'a>, depth: usize) -> Parsed<Type> {
        if cursor.at("{") || cursor.at("<") && cursor.second().text == "{" {
            cursor.eat("<");
            return Ok(Type::aggregate(cursor.list(["{", "}"], |it| self.nested(it, depth))?));
        }
        let token = cursor.take();
        Ok(match token.text {
            "<" if cursor.at("vscale") => Type::opaque("a scalable vector"),
            "<" | "[" => {
                let count = cursor.take();
                let count: u64 = count.text.parse().map_err(|_| count.unexpected("a length"))?;
                cursor.expect("x")?;
                let element = self.nested(cursor, depth)?;
                match (token.text, element.element(), count as usize) {
                    _ if count > MAX_LANES as u64 => Type::opaque(TOO_LARGE),
                    ("[", _, count) => Type::aggregate(vec![element; count]),
                    (_, Some(width), count @ 1..) => {
                        Type { lanes: vec![Some(width); count], ..Type::default() }
                    }
                    _ => Type::opaque(element.obstacle.unwrap_or("an opaque type")),
                }
            }
            "ptr" => Type::opaque("a pointer"),
            word if is_float(word) => Type::opaque("floating point"),
            "void" | "opaque" | "target" | "token" | "label" | "metadata" | "x86_mmx"
            | "x86_amx" => Type::opaque("an opaque type"),
            word => match integer_bits(word).map(Width::new) {
                Some(Ok(width)) => Type { lanes: vec![Some(width)], ..Type::default() },
                Some(Err(_)) => Type::opaque("an integer wider than i1024"),
                None => return Err(token.unexpected("a type such as i128")),
            },
        })
    }
}

/// Skips what makes a type a pointer or a function, and says whether there was any.
fn skip_pointer(cursor: &mut Cursor) -> Parsed<bool> {
    let mut found = false;
    while cursor.eat("addrspace") || cursor.at("*") || cursor.at("(") {
        cursor.skip()?;
        found = true;
    }
    Ok(found)
}
