//! Names for printing. A program's own may be missing, repeated or not valid in LLVM.

use std::collections::{HashMap, HashSet};

use super::intrinsic::split_intrinsic;
use super::lexer::is_name_character;
use super::limits::MAX_NAME_LENGTH;
use super::literal;
use crate::{Definition, Program, ValueId};

impl Program {
    /// A value as an operand: `%name`, or the constant.
    ///
    /// The printed program uses the same name, unless it is repeated or starts with a digit.
    pub fn display_value(&self, value: ValueId) -> String {
        match self.definition(value) {
            Definition::Literal(literal) => literal::operand(literal),
            Definition::Poison => "poison".to_owned(),
            Definition::Undef => "undef".to_owned(),
            _ => match preferred(self, value) {
                number if number.bytes().all(|byte| byte.is_ascii_digit()) => format!("%{number}"),
                name => local(&name),
            },
        }
    }
}

/// The name of a parameter or a result, made up from its position if it has none.
pub(super) fn preferred(program: &Program, value: ValueId) -> String {
    match (program.value_name(value), *program.definition(value)) {
        (Some(name), _) if !name.is_empty() => name.to_owned(),
        (_, Definition::Parameter(position @ 0..26)) => char::from(b'a' + position as u8).into(),
        (_, Definition::Result { instruction, field }) => {
            match program.instructions[instruction].results.len() {
                1 => format!("v{instruction}"),
                _ => format!("v{instruction}.{field}"),
            }
        }
        _ => format!("p{}", value.index()),
    }
}

pub(super) fn local(name: &str) -> String {
    format!("%{}", quoted(name))
}

/// A function's name as it is written, with `@` and any quotes.
pub fn global(name: &str) -> String {
    let prefix = if name.is_empty() || split_intrinsic(name).is_some() { "_" } else { "" };
    format!("@{}", quoted(&format!("{prefix}{}", name.replace('\0', "_"))))
}

fn quoted(name: &str) -> String {
    if name.chars().all(is_name_character) && !name.starts_with(|c: char| c.is_ascii_digit()) {
        return name.to_owned();
    }
    let escape = |byte: u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", name.bytes().map(escape).collect::<String>())
}

/// Hands out the local names of one function. A name that it gave is granted unchanged when the
/// text is parsed and printed again.
#[derive(Default)]
pub(super) struct Namer {
    taken: HashSet<String>,
    /// The last suffix tried for each name, so that many repeats take linear time.
    suffixes: HashMap<String, usize>,
}

impl Namer {
    pub fn claim(&mut self, wanted: &str) -> String {
        const LONGEST_STEM: usize = MAX_NAME_LENGTH - "_4294967295".len();
        let mut name = wanted.replace('\0', "_");
        if name.chars().next().is_none_or(|first| first.is_ascii_digit()) {
            name.insert(0, 'v');
        }
        name.truncate(name.floor_char_boundary(MAX_NAME_LENGTH));
        let stem = name[..name.floor_char_boundary(LONGEST_STEM)].to_owned();
        while !self.taken.insert(name.clone()) {
            let suffix = self.suffixes.entry(stem.clone()).or_insert(1);
            *suffix += 1;
            name = format!("{stem}_{suffix}");
        }
        name
    }
}
