//! Cuts the integer dataflow out of whole LLVM modules. `docs/import.md` has the rules.

mod blocks;
mod calls;
mod dataflow;
mod instructions;
mod memory;
mod types;
mod vectors;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

use limbwise_interp::parts::{self, Cursor, Fault, Kind, Parsed, Tables, Token};
use limbwise_interp::{Case, ParseError, Program};

use types::{Type, Types};

/// One function that an LLVM module defines.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LlvmFunction {
    /// Its name, without `@`.
    pub name: String,
    /// Its integer dataflow, or why it is left out.
    pub program: Result<Program, String>,
    /// Whether the program is the function as written, with nothing cut.
    pub is_exact: bool,
    /// The sizes of the integer types in its text, even those that no program can hold.
    pub widths: BTreeSet<u32>,
    /// How many of the program's inputs stand for each kind of thing that is not modelled.
    pub inputs: BTreeMap<String, usize>,
    /// How many instructions or blocks were left out for each reason.
    pub left_out: BTreeMap<String, usize>,
}

/// Reads a module in LLVM's textual IR, and gives its functions in order. A function that cannot be
/// read is left out, and does not stop the others.
pub fn from_llvm(text: &str) -> Result<Vec<LlvmFunction>, ParseError> {
    with_module(text, |readings, _| Ok(readings.into_iter().map(|it| it.function).collect()))
}

/// Reads a module as one case with its directives, and gives its functions too.
///
/// Unlike [`from_llvm`] it refuses a mistake in a function that keeps to integers or in a file with
/// `; run:` lines, and a module of which nothing can be imported.
pub fn case_from_llvm(text: &str) -> Result<(Case, Vec<LlvmFunction>), ParseError> {
    with_module(text, |mut readings, comments| {
        refuse_mistakes(&mut readings, comments)?;
        let mut programs = readings.iter().filter_map(|it| it.function.program.clone().ok());
        let Some(first) = programs.next() else {
            let Reading { function, mistake, name, .. } = readings.swap_remove(0);
            let why = function.program.err().unwrap_or_default();
            return Err(mistake.unwrap_or(name.fault(format!("nothing can be imported: {why}"))));
        };
        let mut case = Case::new(first);
        programs.for_each(|program| case.add_program(program).expect("the names differ"));
        parts::apply_directives(comments, &mut case)?;
        Ok((case, readings.into_iter().map(|it| it.function).collect()))
    })
}

/// As [`from_llvm`], but it refuses the mistakes that [`case_from_llvm`] does.
pub(crate) fn checked_from_llvm(text: &str) -> Result<Vec<LlvmFunction>, ParseError> {
    with_module(text, |mut readings, comments| {
        refuse_mistakes(&mut readings, comments)?;
        Ok(readings.into_iter().map(|it| it.function).collect())
    })
}

fn refuse_mistakes(readings: &mut [Reading], comments: &[Token]) -> Parsed<()> {
    let is_run = |comment: &Token| {
        let text = comment.text.trim_start_matches([';', ' ', '\t']);
        text.strip_prefix("run:").is_some_and(|rest| !rest.starts_with(':'))
    };
    let has_runs = comments.iter().any(is_run);
    let mistaken = |it: &&mut Reading| it.mistake.is_some() && (has_runs || !it.is_foreign);
    readings.iter_mut().find(mistaken).and_then(|it| it.mistake.take()).map_or(Ok(()), Err)
}

struct Reading<'a> {
    name: Token<'a>,
    function: LlvmFunction,
    /// Why the text is not valid LLVM, as far as we know it.
    mistake: Option<Fault>,
    /// Whether it has memory, branches or other types than integers, as compilers' output does.
    is_foreign: bool,
}

struct Module<'a> {
    tokens: &'a [Token<'a>],
    tables: &'a Tables<'a>,
    types: Types<'a>,
    /// The names that a call may use.
    globals: HashSet<String>,
    is_big_endian: bool,
}

fn with_module<T>(
    text: &str,
    finish: impl FnOnce(Vec<Reading>, &[Token]) -> Parsed<T>,
) -> Result<T, ParseError> {
    let source = parts::clean(text);
    let read = || {
        let lexed = parts::lex(&source, 0, 1)?;
        let tokens = &lexed.tokens[..];
        let (definitions, tables) = parts::outline(tokens)?;
        let is_big_endian = tokens.windows(3).any(|it| {
            it[0].text == "datalayout" && it[2].text.split(['"', '-']).any(|part| part == "E")
        });
        let (types, globals) = (Types::new(&tables), globals(tokens, &tables));
        let module = Module { tokens, tables: &tables, types, globals, is_big_endian };
        let (mut readings, mut names) = (Vec::new(), HashSet::new());
        for definition in definitions {
            let reading = module.read(definition)?;
            if !names.insert(reading.function.name.clone()) {
                return Err(reading
                    .name
                    .fault(format!("`{}` is defined twice", reading.name.text)));
            }
            readings.push(reading);
        }
        finish(readings, &lexed.comments)
    };
    read().map_err(|fault| ParseError::new(&source, fault))
}

impl<'a> Module<'a> {
    /// The position among the tokens of the one that comes next.
    fn position(&self, cursor: &Cursor) -> usize {
        let start = cursor.peek().start;
        self.tokens.partition_point(|token| token.start < start).min(self.tokens.len() - 1)
    }

    /// The type before the name that ends `header`, whatever linkage and attributes come first.
    fn return_type(&self, header: &'a [Token<'a>]) -> Option<Rc<Type>> {
        let name = header.last()?;
        let count =
            |brackets: [&str; 4]| header.iter().filter(|it| brackets.contains(&it.text)).count();
        // An unclosed bracket would be followed to the end of the file.
        if count(["(", "[", "{", "<"]) != count([")", "]", "}", ">"]) {
            return None;
        }
        let mut cursor = Cursor::new(&self.tokens[self.position(&Cursor::new(header))..]);
        while cursor.peek().start < name.start {
            let mut after = cursor;
            match self.types.parse(&mut after) {
                Ok(of) if after.peek().start == name.start => return Some(of),
                Ok(_) => cursor = after,
                Err(_) => cursor.skip().ok()?,
            }
        }
        None
    }

    fn read(&self, start: Cursor<'a>) -> Parsed<Reading<'a>> {
        let mut end = start;
        parts::skip_definition(&mut end);
        let (first, last) = (self.position(&start), self.position(&end));
        let tokens = &self.tokens[first..last];
        let at = tokens.iter().position(|token| token.kind == Kind::Global);
        let at =
            at.ok_or_else(|| start.peek().unexpected("a function with a name such as `@f`"))?;
        let name = tokens[at];
        let mut function = LlvmFunction {
            name: name.name()?.to_text(),
            program: Err(String::new()),
            is_exact: false,
            widths: widths(tokens),
            inputs: BTreeMap::new(),
            left_out: BTreeMap::new(),
        };
        let is_foreign = tokens.iter().any(is_foreign);
        let mistake = match parts::function(start, self.tables) {
            Ok((_, program)) => {
                (function.program, function.is_exact) = (Ok(program), true);
                None
            }
            Err(strict) if !is_foreign && !is_valid_llvm(&strict) => Some(strict),
            Err(strict) => {
                let returns = self.return_type(&tokens[..=at]);
                dataflow::cut(self, returns, first + at + 1..last, &mut function)
                    .err()
                    .map(|lenient| if is_foreign { lenient } else { later(strict, lenient) })
            }
        };
        if let Some(Fault { span, message }) = &mistake {
            let at = self.tokens.partition_point(|token| token.start <= span.start);
            function.program = Err(format!("line {}: {message}", self.tokens[at.max(1) - 1].line));
        }
        if let Ok(program) = &function.program {
            function.widths.extend(program.values().map(|value| program.width(value).bits()));
        }
        Ok(Reading { name, function, mistake, is_foreign })
    }
}

/// Declared and defined functions, and aliases.
fn globals(tokens: &[Token], tables: &Tables) -> HashSet<String> {
    let (mut names, mut in_header) = (tables.declared.clone(), false);
    for pair in tokens.windows(2) {
        in_header |= pair[0].text == "define";
        if pair[0].kind == Kind::Global && (std::mem::take(&mut in_header) || pair[1].text == "=") {
            names.extend(pair[0].name().map(|name| name.to_text()));
        }
    }
    names
}

/// Whether the parser of cases refused the text for what it uses, and not for a mistake.
fn is_valid_llvm(refusal: &Fault) -> bool {
    ["is outside the subset", "is not supported"].iter().any(|it| refusal.message.contains(it))
}

/// The reader that came further has found the real mistake.
fn later(strict: Fault, lenient: Fault) -> Fault {
    if lenient.span.start > strict.span.start { lenient } else { strict }
}

fn is_foreign(token: &Token) -> bool {
    matches!(token.text, "ptr" | "*" | "void" | "<" | "[" | "label" | "unreachable" | "personality")
        || types::is_float(token.text)
}

/// An integer type that is only pointed to needs no support.
fn widths(tokens: &[Token]) -> BTreeSet<u32> {
    let values = tokens.windows(2).filter(|it| !matches!(it[1].text, "*" | "addrspace" | ":"));
    values.filter_map(|it| types::integer_bits(it[0].text)).collect()
}
