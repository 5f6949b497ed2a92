//! A file of programs, with the results that are expected of them.

use std::{borrow::Cow, collections::HashMap, fmt, sync::Arc};

use super::flatten::Options;
use super::{names, printer};
use crate::batch::check_widths;
use crate::{Dialect, Error, Outcome, Program, Value};

/// One `.ll` file: its functions and its directives. It prints as text that `llvm-as` accepts.
#[derive(Clone, Debug)]
pub struct Case {
    pub(super) programs: Vec<Program>,
    pub(super) positions: HashMap<String, usize>,
    pub(super) runs: Vec<Run>,
    pub(super) lowering: Option<String>,
    /// Whether it prints its one function as that was written.
    pub(super) keeps_text: bool,
}

/// One `; run:` line: a call and its expected outcomes. It prints as the whole line.
#[derive(Clone, Debug)]
pub struct Run {
    pub(super) function: String,
    pub(super) arguments: Vec<Value>,
    pub(super) poisoned: Vec<usize>,
    pub(super) expected: Arc<[Outcome]>,
    pub(super) line: usize,
}

impl Case {
    /// A case with one program and no directives.
    pub fn new(program: Program) -> Self {
        let positions = HashMap::from([(program.name().to_owned(), 0)]);
        Self {
            programs: vec![program],
            positions,
            runs: Vec::new(),
            lowering: None,
            keeps_text: false,
        }
    }

    /// As [`new`](Self::new), but it prints the function as that was written, if it has a text.
    #[doc(hidden)]
    pub fn as_written(program: Program) -> Self {
        Self { keeps_text: true, ..Self::new(program) }
    }

    /// The function of one of its runs, with poison where the run has that for an argument.
    pub fn program_of(&self, run: &Run) -> Cow<'_, Program> {
        let program = self.program(&run.function).expect("the run is this case's");
        match program.poisoned() == run.poisoned {
            true => Cow::Borrowed(program),
            false => Cow::Owned(program.clone().with_poison(&run.poisoned)),
        }
    }

    pub(super) fn rewrite(&mut self, dialect: Dialect) -> Result<(), String> {
        for program in &mut self.programs {
            let name = names::global(program.name()).to_string();
            if program.is_flattened() {
                return Err(format!("{name} is not straight-line, so it can have no dialect"));
            }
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
        let (function, poisoned) = (function.to_owned(), program.poisoned());
        self.runs.push(Run { function, arguments, poisoned, expected, line: 0 });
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
        self.lowering = Some(without_comment(&line).to_owned()).filter(|text| !text.is_empty());
    }
}

pub(super) fn without_comment(text: &str) -> &str {
    text.split_once(';').map_or(text, |(before, _)| before).trim()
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

    /// The positions of the arguments that are `poison`. Their values are zero.
    pub fn poisoned(&self) -> &[usize] {
        &self.poisoned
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

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(lowering) = &self.lowering {
            writeln!(f, "; lowering: {lowering}")?;
        }
        match self.programs[0].written().filter(|_| self.keeps_text && self.programs.len() == 1) {
            Some(written) => {
                if written.loop_bound != Options::DEFAULT_LOOP_BOUND {
                    writeln!(f, "; loop-bound: {}", written.loop_bound)?;
                }
                f.write_str(&written.text())?;
            }
            None => printer::module(f, &self.programs)?,
        }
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
        let mut arguments: Vec<_> =
            self.arguments.iter().map(|value| spell(&Outcome::Value(*value))).collect();
        self.poisoned.iter().for_each(|at| arguments[*at] = spell(&Outcome::Poison));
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
