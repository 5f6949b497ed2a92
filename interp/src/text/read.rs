//! Reads a whole file as a case.

use std::collections::{HashMap, HashSet};
use std::str::FromStr;

use super::case::Case;
use super::diagnostic::{Fault, ParseError, Parsed};
use super::flatten::{Module, Options};
use super::{body, directive, lexer, module};
use crate::Program;

impl Case {
    /// Reads a file that defines at least one function. Under a `; dialect:` line, the functions are
    /// [rewritten](crate::Dialect::rewrite).
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        Self::parse_at_most(text, usize::MAX)
    }

    /// As [`parse`](Self::parse), but functions may have branches, loops, vectors, memory and calls.
    /// Each becomes a straight-line program that means the same, with a parameter and a result for each
    /// scalar. A function that is only fit to be called by another is left out.
    ///
    /// A loop may repeat `loop_bound` times, or else as a `; loop-bound:` line says, or else 64 times.
    /// An input that needs more is [not evaluated](crate::Outcomes::is_unfinished).
    ///
    /// ```
    /// use limbwise_interp::Case;
    ///
    /// let text = "define i8 @sum(<2 x i8> %v) {
    ///               %r = call i8 @llvm.vector.reduce.add.v2i8(<2 x i8> %v)
    ///               ret i8 %r
    ///             }
    ///             ; run: @sum(<3, 4>) == 7";
    /// let case = Case::parse_exact(text, None)?;
    /// let run = &case.runs()[0];
    /// assert_eq!(case.program_of(run).eval(run.arguments())?, run.expected());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn parse_exact(text: &str, loop_bound: Option<u32>) -> Result<Self, ParseError> {
        read_exact(text, loop_bound, |_, _, fault| Err(fault))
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
        let mut case =
            Self { programs, positions, runs: Vec::new(), lowering: None, keeps_text: false };
        apply_directives(&lexed.comments, &mut case)?;
        Ok(case)
    }
}

/// As [`Case::parse_exact`]. `instead` gets the name and the text of each function that cannot be read,
/// and the reason. It may give another program for it, or none.
pub fn read_exact(
    text: &str,
    loop_bound: Option<u32>,
    mut instead: impl FnMut(&str, &str, Fault) -> Parsed<Option<Program>>,
) -> Result<Case, ParseError> {
    let source = clean(text);
    let mut read = || {
        let lexed = lexer::lex(&source, 0, 1)?;
        let module = Module::new(&source, &lexed, Options::new(loop_bound, &lexed.comments)?)?;
        let functions =
            Vec::from_iter(module.names().enumerate().map(|(at, _)| module.function(at)));
        let texts = functions.iter().flatten().filter_map(Program::written);
        let called: HashSet<_> = texts.flat_map(|written| written.callees.clone()).collect();
        let mut programs = Vec::new();
        for (position, (name, function)) in module.names().zip(functions).enumerate() {
            programs.extend(match function {
                Err(_) if called.contains(name) => None,
                Err(fault) => instead(name, module.definition(position), fault)?,
                Ok(program) => Some(program),
            });
        }
        let positions =
            programs.iter().enumerate().map(|(at, it)| (it.name().to_owned(), at)).collect();
        if programs.is_empty() {
            return Err(lexed.tokens[0].fault("no function can be read"));
        }
        let mut case =
            Case { programs, positions, runs: Vec::new(), lowering: None, keeps_text: false };
        let earlier = &mut directive::Earlier::default();
        earlier.is_exact = true;
        lexed.comments.iter().try_for_each(|it| directive::apply(*it, &mut case, earlier))?;
        Ok(case)
    };
    read().map_err(|fault| ParseError::new(&source, fault))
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
