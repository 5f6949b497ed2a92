//! Reads a `.ll` file: each function exactly where that can be done, and else as its dataflow.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use anyhow::Result;
use limbwise_interp::{Program, parts};

use crate::case_file::{CaseFile, Log};
use crate::case_from_llvm;
use crate::import::checked_from_llvm;

const MOST_WARNINGS: usize = 8;
const OLD_RUN_LINES: &str = "the file's `; run:` lines are written for that";

/// A function of which only the integer dataflow was read.
pub struct Dataflow {
    /// Why it cannot be read exactly.
    pub reason: String,
    /// Where each of the program's parameters comes from.
    pub parameters: Vec<String>,
}

pub fn read(path: PathBuf, text: &str, loop_bound: Option<u32>, log: Log) -> Result<CaseFile> {
    let by_name = |it: crate::LlvmFunction| (it.name, it.program);
    let imported = LazyCell::new(|| {
        checked_from_llvm(text).map(|all| HashMap::<_, _>::from_iter(all.into_iter().map(by_name)))
    });
    let (mut dataflow, mut left_out) = (BTreeMap::new(), Vec::new());
    let exact = parts::read_exact(text, loop_bound, |name, definition, fault| {
        match imported.as_ref().map(|all| all.get(name)) {
            Ok(Some(Ok(program))) => {
                let parameters = origins(program, definition);
                dataflow.insert(name.to_owned(), Dataflow { reason: fault.message, parameters });
                return Ok(Some(program.clone()));
            }
            Ok(Some(Err(why))) => left_out.push((name.to_owned(), why.clone())),
            Ok(None) | Err(_) => return Err(fault),
        }
        Ok(None)
    });
    let case = match (exact, LazyCell::new(|| case_from_llvm(text))) {
        (Ok(case), _) => case,
        (Err(error), old) => {
            // The reader that came further has found the real mistake.
            let later = |old: &limbwise_interp::ParseError| match (old.line(), old.column())
                > (error.line(), error.column())
                || error.line() == 1
            {
                true => old.clone(),
                false => error.clone(),
            };
            let (case, functions) = old.as_ref().map_err(later)?;
            (dataflow, left_out) = Default::default();
            for function in functions.iter().filter(|it| !it.is_exact) {
                match &function.program {
                    Ok(program) => {
                        let (reason, parameters) = (OLD_RUN_LINES.to_owned(), origins(program, ""));
                        dataflow.insert(function.name.clone(), Dataflow { reason, parameters });
                    }
                    Err(why) => left_out.push((function.name.clone(), why.clone())),
                }
            }
            case.clone()
        }
    };
    let place = path.display();
    for (name, why) in left_out.iter().take(MOST_WARNINGS) {
        log(format!("warning: @{} of {place} is left out: {why}", name.escape_debug()));
    }
    for (name, Dataflow { reason, .. }) in dataflow.iter().take(MOST_WARNINGS) {
        let (name, reason) = (name.escape_debug(), reason.escape_debug());
        log(format!(
            "warning: only the integer dataflow of @{name} of {place} is read, which is another \
             function, as {reason}; `limbwise import` says what is cut"
        ));
    }
    let left_out = left_out.iter().map(|(name, _)| format!("@{}", name.escape_debug())).collect();
    Ok(CaseFile { path, case, dataflow, left_out })
}

/// For each parameter, the instruction that it stands for, or else its name.
fn origins(program: &Program, definition: &str) -> Vec<String> {
    let lines = definition.lines().filter_map(|line| line.trim().split_once(" = "));
    let instructions: HashMap<_, _> = lines.collect();
    let origin = |parameter: &_| {
        let name = program.display_value(*parameter);
        let mut stems = std::iter::successors(Some(&name[..]), |it| Some(it.rsplit_once('.')?.0));
        match stems.find_map(|stem| instructions.get(stem)) {
            Some(instruction) => format!("{name}, the result of `{instruction}`"),
            None => format!("{name}, as the function has it"),
        }
    };
    program.parameters().iter().map(origin).collect()
}
