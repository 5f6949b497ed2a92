//! A file of programs, with the results that are expected of them.

use std::{collections::HashMap, fmt, str::FromStr, sync::Arc};

use super::diagnostic::{ParseError, Parsed};
use super::{directive, lexer, module, names, printer};
use crate::batch::check_widths;
use crate::{Dialect, Error, Outcome, Program, Value};

/// One `.ll` file: its functions and its directives. It prints as text that `llvm-as` accepts.
#[derive(Clone, Debug)]
pub struct Case {
    programs: Vec<Program>,
    positions: HashMap<String, usize>,
    pub(super) runs: Vec<Run>,
    lowering: Option<String>,
}

/// One `; run:` line: a call and its expected outcomes. It prints as the whole line.
#[derive(Clone, Debug)]
pub struct Run {
    pub(super) function: String,
    pub(super) arguments: Vec<Value>,
    pub(super) expected: Arc<[Outcome]>,
    pub(super) line: usize,
}

impl Case {
    /// A case with one program and no directives.
    pub fn new(program: Program) -> Self {
        let positions = HashMap::from([(program.name().to_owned(), 0)]);
        Self { programs: vec![program], positions, runs: Vec::new(), lowering: None }
    }

    /// Reads a file that defines at least one function. Under a `; dialect:` line, the functions are
    /// [rewritten](Dialect::rewrite).
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        Self::parse_at_most(text, usize::MAX)
    }

    fn parse_at_most(text: &str, functions: usize) -> Result<Self, ParseError> {
        let source = clean(text);
        Self::read(&source, functions).map_err(|fault| ParseError::new(&source, fault))
    }

    fn read(source: &str, functions: usize) -> Parsed<Self> {
        let lexed = lexer::lex(source, 0, 1)?;
        let (mut programs, mut positions) = (Vec::new(), HashMap::new());
        for (name, program) in module::parse(&lexed.tokens)? {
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

    pub(super) fn rewrite(&mut self, dialect: Dialect) -> Result<(), String> {
        for program in &mut self.programs {
            let name = names::global(program.name()).to_string();
            *program = dialect.rewrite(program).map_err(|error| format!("in {name}, {error}"))?;
        }
        Ok(())
    }

    /// The functions, in the file's order. There is at least one.
    pub fn programs(&self) -> &[Program] {
        &self.programs
    }

    /// The function with this name, given without `@`.
    pub fn program(&self, name: &str) -> Option<&Program> {
        self.positions.get(name).map(|position| &self.programs[*position])
    }

    /// Adds a function, whose name must be new.
    pub fn add_program(&mut self, program: Program) -> Result<(), Error> {
        if self.program(program.name()).is_some() {
            return Err(Error::Type(format!("{} is defined twice", names::global(program.name()))));
        }
        self.positions.insert(program.name().to_owned(), self.programs.len());
        self.programs.push(program);
        Ok(())
    }

    /// The `; run:` lines, in the file's order.
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// Adds a `; run:` line, with one expected outcome for each result of the function.
    pub fn add_run(
        &mut self,
        function: &str,
        arguments: Vec<Value>,
        expected: Vec<Outcome>,
    ) -> Result<(), Error> {
        let misuse = |problem: &str| Error::Type(format!("{} {problem}", names::global(function)));
        let program =
            self.program(function).ok_or_else(|| misuse("is not defined in this case"))?;
        check_widths(arguments.iter().map(Value::width), program.parameter_widths())?;
        let fits =
            |(outcome, width): (&Outcome, _)| outcome.value().is_none_or(|v| v.width() == width);
        if expected.len() != program.results().len()
            || !expected.iter().zip(program.result_widths()).all(fits)
        {
            return Err(misuse("does not return results of the expected number and types"));
        }
        if expected.contains(&Outcome::Ub) && expected.iter().any(|field| *field != Outcome::Ub) {
            return Err(misuse("has `ub` in every result or in none"));
        }
        let expected = expected.into();
        self.runs.push(Run { function: function.to_owned(), arguments, expected, line: 0 });
        Ok(())
    }

    /// The text of the `; lowering:` line, which this crate does not interpret.
    pub fn lowering(&self) -> Option<&str> {
        self.lowering.as_deref()
    }

    /// Sets the `; lowering:` line, or removes it if the text is blank. Control characters become
    /// spaces, and a `;` starts a comment, which is dropped.
    pub fn set_lowering(&mut self, lowering: &str) {
        let line = lowering.replace(char::is_control, " ");
        self.lowering =
            Some(directive::without_comment(&line).to_owned()).filter(|text| !text.is_empty());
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

impl Run {
    /// The name of the function, without `@`.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// One value for each parameter.
    pub fn arguments(&self) -> &[Value] {
        &self.arguments
    }

    /// One outcome for each result. `== poison`, `== unspecified` and `== ub` fill every field.
    pub fn expected(&self) -> &[Outcome] {
        &self.expected
    }

    /// The line in the parsed text, counted from 1; 0 if [`Case::add_run`] made the run.
    pub fn line(&self) -> usize {
        self.line
    }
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

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(lowering) = &self.lowering {
            writeln!(f, "; lowering: {lowering}")?;
        }
        printer::module(f, &self.programs)?;
        if !self.runs.is_empty() {
            writeln!(f)?;
        }
        self.runs.iter().try_for_each(|run| writeln!(f, "{run}"))
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |outcome: &Outcome| match outcome.value().and_then(|value| value.to_u64()) {
            Some(digit @ 0..10) => digit.to_string(),
            _ => outcome.to_string(),
        };
        let arguments: Vec<_> =
            self.arguments.iter().map(|value| spell(&Outcome::Value(*value))).collect();
        write!(f, "; run: {}({}) == ", names::global(&self.function), arguments.join(", "))?;
        match &self.expected[..] {
            [first, rest @ ..]
                if rest.iter().all(|other| other == first && first.value().is_none()) =>
            {
                f.write_str(&spell(first))
            }
            fields => write!(f, "{{{}}}", fields.iter().map(spell).collect::<Vec<_>>().join(", ")),
        }
    }
}
