//! The `main` that calls compiled functions on their rows.
//!
//! Rows come on the standard input and results leave on the standard output, each value as
//! little-endian 64-bit words. So no argument is a constant that LLVM could fold, and no odd type is
//! ever in memory, where its padding is unspecified.

use std::collections::BTreeMap;
use std::fmt::Write;

use limbwise_fuzz::{Answer, Job, Kind, Results};
use limbwise_interp::{Program, Value, Width, parts};

use super::tool::symbol;

/// What an input has above its width, where a register may hold anything.
const PADDING: u64 = 0xa5c3_96e1_d2b4_7859;

/// It needs `@read` and `@write`, and the functions.
pub(super) fn text(jobs: &[Job<'_>]) -> String {
    let (mut wrappers, mut table, mut totals) = (BTreeMap::new(), Vec::new(), [0; 2]);
    for (at, Job { program, inputs, .. }) in jobs.iter().enumerate() {
        let (next, rows) = (wrappers.len(), inputs.rows());
        let wrapper = wrappers.entry(wrapper(program)).or_insert(next);
        let (from, to) = (bytes(program.parameter_widths()), bytes(program.result_widths()));
        let name = symbol(jobs, at);
        table.push(format!(
            "  %job {{ ptr @limbwise.row{wrapper}, ptr {}, i32 {rows}, i32 {from}, i32 {to} }}",
            parts::global(&name)
        ));
        totals = [totals[0] + rows * from, totals[1] + rows * to];
    }
    let sizes = [("IN_BYTES", totals[0]), ("OUT_BYTES", totals[1]), ("JOBS", jobs.len())];
    let driver = include_str!("driver.ll").to_owned();
    let mut text =
        sizes.iter().fold(driver, |text, (name, size)| text.replace(name, &size.to_string()));
    _ = writeln!(
        text,
        "@limbwise.jobs = internal constant [{} x %job] [\n{}\n]",
        jobs.len(),
        table.join(",\n")
    );
    for (body, number) in wrappers {
        _ = writeln!(
            text,
            "\ndefine internal void @limbwise.row{number}(ptr %function, ptr %in, ptr %out) {{\n{body}  ret void\n}}"
        );
    }
    text
}

pub(super) fn input(jobs: &[Job<'_>]) -> Vec<u8> {
    let mut input = Vec::new();
    for Job { inputs, .. } in jobs {
        for row in 0..inputs.rows() {
            for (column, width) in inputs.widths().enumerate() {
                let (top, low) =
                    inputs.words(row, column).split_last().expect("a value has a word");
                let padding =
                    if width.bits() % 64 == 0 { 0 } else { PADDING << (width.bits() % 64) };
                input.extend(
                    low.iter().chain([&(top | padding)]).flat_map(|word| word.to_le_bytes()),
                );
            }
        }
    }
    input
}

pub(super) fn answers(jobs: &[Job<'_>], output: &[u8]) -> Result<Vec<Answer>, Answer> {
    let size = |job: &Job<'_>| job.inputs.rows() * bytes(job.program.result_widths());
    let (written, due) = (output.len(), jobs.iter().map(size).sum::<usize>());
    if written != due {
        let message = format!("the program wrote {written} bytes of results, not {due}");
        return Err(Answer::Failed(Kind::Crash, message));
    }
    let mut words = output.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
    Ok(jobs.iter().map(|job| Answer::Results(results(*job, &mut words))).collect())
}

/// A module of the jobs' functions, with a body for each function that only keeps its arguments alive.
pub(super) fn with_bodies(functions: &str) -> String {
    let line = |line: &str| match line.strip_prefix("declare") {
        Some(head) if head.contains(" void @") && !head.contains("@llvm.") => {
            format!("define{head} {{ ret void }}\n")
        }
        _ => format!("{line}\n"),
    };
    functions.lines().map(line).collect()
}

fn bytes(widths: impl Iterator<Item = Width>) -> usize {
    widths.map(|width| 8 * width.words()).sum()
}

/// Instructions that call `%function` on the row at `%in`, and store its results at `%out`.
/// Its accesses are volatile, so that LLVM has nothing here to combine, and to get wrong.
fn wrapper(program: &Program) -> String {
    let mut body = String::new();
    let (mut arguments, mut offset) = (Vec::new(), 0);
    for (n, width) in program.parameter_widths().enumerate() {
        let padded = 64 * width.words();
        let cast = if padded == width.bits() as usize { "bitcast" } else { "trunc" };
        _ = writeln!(body, "  %from{n} = getelementptr i64, ptr %in, i64 {offset}");
        _ = writeln!(body, "  %loaded{n} = load volatile i{padded}, ptr %from{n}, align 8");
        _ = writeln!(body, "  %a{n} = {cast} i{padded} %loaded{n} to {width}");
        arguments.push(format!("{width} %a{n}"));
        offset += width.words();
    }
    let returns = return_type(program);
    match program.written() {
        Some(written) => body += &written.call,
        None => _ = writeln!(body, "  %r = call {returns} %function({})", arguments.join(", ")),
    }
    offset = 0;
    for (n, width) in program.result_widths().enumerate() {
        let padded = 64 * width.words();
        let cast = if padded == width.bits() as usize { "bitcast" } else { "zext" };
        let mut result = "%r".to_owned();
        if program.written().is_some() {
            result = format!("%r{n}");
        } else if returns.starts_with('{') {
            result = format!("%r{n}");
            _ = writeln!(body, "  {result} = extractvalue {returns} %r, {n}");
        }
        _ = writeln!(body, "  %stored{n} = {cast} {width} {result} to i{padded}");
        _ = writeln!(body, "  %to{n} = getelementptr i64, ptr %out, i64 {offset}");
        _ = writeln!(body, "  store volatile i{padded} %stored{n}, ptr %to{n}, align 8");
        offset += width.words();
    }
    body
}

/// One result may be bare or a struct of one field, and only the text tells which.
fn return_type(program: &Program) -> String {
    let widths: Vec<_> = program.result_widths().map(|width| width.to_string()).collect();
    let is_struct = || program.to_string().split('@').next().is_some_and(|head| head.contains('{'));
    match &widths[..] {
        [only] if !is_struct() => only.clone(),
        _ => format!("{{ {} }}", widths.join(", ")),
    }
}

fn results(job: Job<'_>, words: &mut impl Iterator<Item = u64>) -> Results {
    let mut read = Vec::new();
    Results::from_fn(job.program.result_widths(), job.inputs.rows(), |_, _, width| {
        read.clear();
        read.extend(words.take(width.words()));
        let value = Value::from_words(width, &read);
        let flaw = || "bits are set above its width after zext".to_owned();
        (value, (value.words() != read).then(flaw))
    })
}
