//! `limbwise import`

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use limbwise_formats::{case_file, case_from_llvm, from_llvm, from_spirv};
use limbwise_gpu::Backend;
use limbwise_interp::{Builder, Case, Program};
use serde::Serialize;
use serde_json::json;

use crate::terminal::{self, count};
use crate::{cases, interrupt, output, subjects};

const RUN_LINES: usize = 32;
const LONGEST_NAME: usize = 48;

const EXAMPLES: &str = "\
Examples:
  limbwise import kernel.ll
  limbwise import kernel.ll library.spv --out cases
  limbwise test cases --on vulkan";

/// Cut the integer dataflow out of real kernels, and say which widths need emulation
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Whole modules, as .ll or .spv files
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Write a case for each distinct function into this folder [default: only report]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// What became of one function.
#[derive(Default, Serialize)]
struct Entry {
    file: String,
    name: String,
    /// Why there is no program.
    reason: Option<String>,
    /// Whether the program is the whole function.
    exact: bool,
    case: Option<String>,
    /// Whether an earlier function gave the same program.
    duplicate: bool,
    /// Whether an input was found that gives a value; unknown if no case was made of this function.
    checkable: Option<bool>,
    widths: BTreeSet<u32>,
    /// For each adapter, the widths that it has no type for.
    emulated: BTreeMap<String, Vec<u32>>,
    inputs: BTreeMap<String, usize>,
    left_out: BTreeMap<String, usize>,
    #[serde(skip)]
    program: Option<Program>,
}

#[derive(Serialize)]
struct Adapter {
    name: String,
    int64: bool,
}

impl Args {
    pub fn execute(self) -> Result<()> {
        let mut entries = Vec::new();
        for path in &self.files {
            let bytes = case_file::read(path)?;
            entries.extend(read(path, &bytes).with_context(|| path.display().to_string())?);
        }
        if let Some(out) = &self.out {
            output::check_writable(out)
                .with_context(|| format!("cannot save cases in {}", out.display()))?;
        }
        let mut folder = Folder { path: self.out.as_deref(), ..Folder::default() };
        entries.iter_mut().try_for_each(|entry| folder.add(entry))?;
        let adapters = adapters()?;
        for entry in &mut entries {
            for Adapter { name, int64 } in &adapters {
                let is_native = |bits: u32| matches!(bits, 1 | 32) || bits == 64 && *int64;
                let emulated = entry.widths.iter().copied().filter(|bits| !is_native(*bits));
                entry.emulated.insert(name.clone(), emulated.collect());
            }
        }
        let cases = folder.cases.len();
        if self.json {
            terminal::print_json(
                &json!({ "cases": cases, "adapters": adapters, "functions": entries }),
            )?;
        } else {
            entries.iter().try_for_each(|entry| terminal::print(entry.describe()))?;
            terminal::print(self.summary(&entries, cases, &adapters))?;
        }
        ensure!(cases > 0, "no function could be imported");
        Ok(())
    }

    fn summary(&self, entries: &[Entry], cases: usize, adapters: &[Adapter]) -> String {
        let duplicates = entries.iter().filter(|entry| entry.duplicate).count();
        let mut text = format!(
            "{}: {}, {}, {} left out",
            count(entries.len() as u64, "function"),
            count(cases as u64, "case"),
            count(duplicates as u64, "duplicate"),
            entries.len() - cases - duplicates,
        );
        if self.out.is_none() {
            text += "\nNothing was written: name a folder with --out.";
        }
        if adapters.is_empty() {
            text += "\nNo usable adapter was found, so none is reported on.";
        }
        text
    }
}

fn read(path: &Path, bytes: &[u8]) -> Result<Vec<Entry>> {
    let entry = |name, program: Result<Program, String>| Entry {
        file: path.display().to_string(),
        name,
        reason: program.as_ref().err().cloned(),
        program: program.ok(),
        ..Entry::default()
    };
    if case_file::has_extension(path, "spv") {
        let functions = from_spirv(bytes)?.into_iter().map(|it| {
            let widths = it.program.iter().flat_map(|p| p.values().map(|v| p.width(v).bits()));
            let (widths, exact) = (widths.collect(), it.program.is_ok());
            Entry { widths, exact, ..entry(it.name, it.program.map_err(|why| why.to_string())) }
        });
        return Ok(functions.collect());
    }
    let text = String::from_utf8_lossy(bytes);
    // A case may name a dialect, which changes what its functions mean.
    let names_dialect = text.lines().any(|line| {
        let rest = line.trim_start_matches([';', ' ', '\t']).strip_prefix("dialect:");
        rest.is_some_and(|rest| rest.starts_with([' ', '\t']))
    });
    let case = match Case::parse(&text) {
        Err(_) if names_dialect => Some(case_from_llvm(&text)?.0),
        parsed => parsed.ok(),
    };
    let functions = from_llvm(&text)?.into_iter().map(|it| {
        let rewritten = case.as_ref().and_then(|case| case.program(&it.name)).cloned();
        Entry {
            exact: it.is_exact,
            widths: it.widths,
            inputs: it.inputs,
            left_out: it.left_out,
            ..entry(it.name, rewritten.map_or(it.program, Ok))
        }
    });
    Ok(functions.collect())
}

fn adapters() -> Result<Vec<Adapter>> {
    let runner = subjects::runner(interrupt::flag()?)?;
    let surveyed = subjects::survey(&runner, Backend::ALL, |_| true)?;
    let usable = surveyed.into_iter().filter(|it| it.unusable.is_none()).map(|it| Adapter {
        name: terminal::label(it.adapter.identity()),
        int64: it.adapter.capabilities().int64,
    });
    Ok(usable.collect())
}

impl Entry {
    fn describe(&self) -> String {
        fn types<'a>(widths: impl IntoIterator<Item = &'a u32>) -> String {
            let types: Vec<_> = widths.into_iter().map(|bits| format!("i{bits}")).collect();
            if types.is_empty() { "none".to_owned() } else { types.join(" ") }
        }
        let mut lines = vec![match (&self.reason, &self.case) {
            (Some(reason), _) => format!("left out: {reason}"),
            (_, Some(case)) if self.duplicate => format!("the same as {case}"),
            (_, Some(case)) => format!("case: {case}"),
            _ if self.duplicate => "the same as an earlier function".to_owned(),
            _ => "imported".to_owned(),
        }];
        if self.checkable == Some(false) {
            lines.push("no input was found that gives a value, so a device cannot check it".into());
        }
        lines.push(format!("widths: {}", types(&self.widths)));
        let emulated = self.emulated.iter();
        lines.extend(emulated.map(|(on, widths)| format!("emulated on {on}: {}", types(widths))));
        for (title, counts) in [("inputs from", &self.inputs), ("not modelled", &self.left_out)] {
            let counts: Vec<_> = counts.iter().map(|(kind, n)| format!("{kind} ({n})")).collect();
            lines.extend((!counts.is_empty()).then(|| format!("{title}: {}", counts.join(", "))));
        }
        let lines: Vec<_> = lines.iter().map(|line| terminal::one_line(line)).collect();
        let title = terminal::one_line(&format!("{}: @{}", self.file, self.name));
        format!("{title}\n{}", terminal::indent(&lines.join("\n")))
    }
}

/// The distinct programs so far, and where their cases go.
#[derive(Default)]
struct Folder<'a> {
    path: Option<&'a Path>,
    /// The file of each program, by its normal form.
    cases: HashMap<String, Option<String>>,
    /// How many file names were tried for each stem.
    tried: HashMap<String, usize>,
}

impl Folder<'_> {
    fn add(&mut self, entry: &mut Entry) -> Result<()> {
        let Some(program) = entry.program.take() else { return Ok(()) };
        let key = normal_form(&program)?;
        if let Some(case) = self.cases.get(&key) {
            (entry.case, entry.duplicate) = (case.clone(), true);
            return Ok(());
        }
        if let Some(folder) = self.path {
            let stem = stem(&entry.name);
            let is_long = entry.name.len() > LONGEST_NAME;
            let program = if is_long { program.renamed(&stem) } else { program };
            let mut case = Case::new(program.clone());
            entry.checkable = Some(cases::add_generated_runs(&mut case, &program, RUN_LINES)?);
            let text = format!("; Imported from @{}\n{case}", entry.name.escape_debug());
            entry.case = Some(self.write(folder, &stem, &text)?.display().to_string());
        }
        self.cases.insert(key, entry.case.clone());
        Ok(())
    }

    /// Takes the first name that is free or holds this very text.
    fn write(&mut self, folder: &Path, stem: &str, text: &str) -> Result<PathBuf> {
        fs_err::create_dir_all(folder)?;
        // Some file systems ignore case.
        let tried = self.tried.entry(stem.to_ascii_lowercase()).or_default();
        loop {
            *tried += 1;
            let suffix = if *tried > 1 { format!("-{tried}") } else { String::new() };
            let path = folder.join(format!("{stem}{suffix}.ll"));
            // Part of a case could pass for a whole one with fewer run lines.
            let mut file = output::temporary_in(folder, output::Content::Case)?;
            let written = file.as_file_mut().write_all(text.as_bytes());
            written.with_context(|| format!("cannot write {}", path.display()))?;
            match file.persist_noclobber(&path).map_err(|failure| failure.error) {
                Ok(_) => {}
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
                Err(_) if case_file::read(&path).is_ok_and(|old| old == text.as_bytes()) => {}
                Err(_) => continue,
            }
            return Ok(path);
        }
    }
}

/// The program's text without any name.
fn normal_form(program: &Program) -> Result<String> {
    let mut builder = Builder::new("f");
    let parameters: Vec<_> = program.parameter_widths().map(|it| builder.parameter(it)).collect();
    let results = builder.append(program, &parameters)?;
    let promises = (0..parameters.len()).map(|position| program.parameter_attributes(position));
    let promises: Vec<_> = promises.chain([program.result_attributes()]).collect();
    Ok(format!("{}{promises:?}", builder.finish(&results)?))
}

/// A short name that is safe in every file system and shell.
fn stem(name: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let stem: String = name.chars().take(LONGEST_NAME).map(safe).collect();
    let lower = stem.to_ascii_lowercase();
    let bare = lower.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_windows_device = matches!(bare, "con" | "prn" | "aux" | "nul" | "com" | "lpt");
    if stem.is_empty() || is_windows_device { format!("{stem}_") } else { stem }
}
