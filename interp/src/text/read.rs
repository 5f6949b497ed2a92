//! Reads a whole file as a case.

use std::{collections::HashMap, str::FromStr};

use super::case::Case;
use super::diagnostic::{ParseError, Parsed};
use super::{body, directive, lexer, module};
use crate::Program;

impl Case {
    /// Reads a file that defines at least one function. Under a `; dialect:` line, the functions are
    /// [rewritten](crate::Dialect::rewrite).
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        Self::parse_at_most(text, usize::MAX)
    }

    fn parse_at_most(text: &str, functions: usize) -> Result<Self, ParseError> {
        let source = clean(text);
        Self::read(&source, functions).map_err(|fault| ParseError::new(&source, fault))
    }

    fn read(source: &str, functions: usize) -> Parsed<Self> {
        let lexed = lexer::lex(source, 0, 1)?;
        let (definitions, tables) = module::outline(&lexed.tokens)?;
        let parsed = definitions.into_iter().map(|cursor| body::function(cursor, &tables));
        let (mut programs, mut positions) = (Vec::new(), HashMap::new());
        for (name, program) in parsed.collect::<Parsed<Vec<_>>>()? {
            if positions.insert(program.name().to_owned(), programs.len()).is_some() {
                return Err(name.fault(format!("`{}` is defined twice", name.text)));
            } else if programs.len() == functions {
                return Err(name.fault("a program is one function, and this is a second"));
            }
            programs.push(program);
        }
        let mut case = Self { programs, positions, runs: Vec::new(), lowering: None };
        apply_directives(&lexed.comments, &mut case)?;
        Ok(case)
    }
}

/// The text without a byte order mark, and with `\n` for each line ending.
pub fn clean(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// Adds to a case what the comments of its file say.
pub fn apply_directives(comments: &[lexer::Token], case: &mut Case) -> Parsed<()> {
    let earlier = &mut directive::Earlier::default();
    comments.iter().try_for_each(|comment| directive::apply(*comment, case, earlier))
}

/// The function that a person names: with or without `@`, and with or without LLVM's quotes.
pub fn find_program<'a>(case: &'a Case, written: &str) -> Option<&'a Program> {
    let name = written.strip_prefix('@').unwrap_or(written);
    case.program(name).or_else(|| match lexer::lex(name, 0, 1).ok()?.tokens[..] {
        [quoted, _end] if quoted.kind == lexer::Kind::String => {
            case.program(&quoted.name().ok()?.to_text())
        }
        _ => None,
    })
}

impl FromStr for Case {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text)
    }
}

/// Reads a file that defines exactly one function. Its dialect is applied, and its other directives
/// are checked and dropped.
impl FromStr for Program {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Ok(Case::parse_at_most(text, 1)?.programs.remove(0))
    }
}
