//! The JSON that commands read and write.

use std::io::{self, BufRead, Read};

use limbwise_fuzz::Results;
use limbwise_interp::{
    Batch, Builder, Definition, Instruction, Program, Syntax, Value, ValueId, Width,
};
use limbwise_process::MAX_OUTPUT_BYTES;
use serde::{Deserialize, Serialize};

/// Changes when a command that follows it could break. Fields may be added without that.
const VERSION: u32 = 1;
const EXCERPT_CHARS: usize = 300;

/// Names the program of [`known_good`] in messages.
pub(super) const KNOWN_GOOD: &str = "a program that only returns its i32 parameter";

/// Values are named by their positions in `widths`.
#[derive(Serialize)]
struct Request<'a> {
    protocol: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
    name: &'a str,
    llvm: String,
    widths: Vec<u32>,
    parameters: Vec<usize>,
    constants: Vec<(usize, String)>,
    instructions: Vec<Step>,
    returns: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    inputs: Option<Vec<Vec<String>>>,
}

#[derive(Serialize)]
struct Step {
    op: &'static str,
    flags: Vec<&'static str>,
    operands: Vec<usize>,
    results: Vec<usize>,
}

/// The line that asks for a program to be compiled or, with an id and inputs, run.
pub(super) fn request(program: &Program, run: Option<(u64, &Batch)>) -> String {
    let indices = |values: &[ValueId]| values.iter().map(|value| value.index()).collect();
    let constant = |value: ValueId| match program.definition(value) {
        Definition::Literal(literal) => Some((value.index(), literal.to_string())),
        // Any value may stand for these.
        Definition::Poison | Definition::Undef => Some((value.index(), "0x0".into())),
        Definition::Parameter(_) | Definition::Result { .. } => None,
    };
    let step = |instruction: &Instruction| Step {
        op: instruction.op().name(),
        flags: instruction.flags().iter().map(|flag| flag.name()).collect(),
        operands: indices(instruction.operands()),
        results: indices(instruction.results()),
    };
    let hex = |row: Vec<Value>| row.iter().map(Value::to_string).collect();
    let request = Request {
        protocol: VERSION,
        id: run.map(|(id, _)| id),
        name: program.name(),
        llvm: program.expand(|op| op.syntax() == Syntax::Limbwise).to_string(),
        widths: program.values().map(|value| program.width(value).bits()).collect(),
        parameters: indices(program.parameters()),
        constants: program.values().filter_map(constant).collect(),
        instructions: program.instructions().iter().map(step).collect(),
        returns: indices(program.results()),
        inputs: run.map(|(_, inputs)| (0..inputs.rows()).map(|at| hex(inputs.row(at))).collect()),
    };
    serde_json::to_string(&request).expect("it is plain data") + "\n"
}

type Rows = Vec<Vec<Option<String>>>;

pub(super) enum Reply {
    Results(Rows),
    Skip(String),
    Reject(String),
}

#[derive(Deserialize)]
struct Fields {
    id: Option<u64>,
    results: Option<Rows>,
    skip: Option<String>,
    reject: Option<String>,
}

/// The next line that is not blank. The unfinished line of a command that died is an error.
pub(super) fn read_line(pipe: &mut impl BufRead) -> io::Result<Vec<u8>> {
    loop {
        let mut line = Vec::new();
        let length = pipe.by_ref().take(MAX_OUTPUT_BYTES).read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") && (length as u64) < MAX_OUTPUT_BYTES {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if !line.trim_ascii().is_empty() {
            return Ok(line);
        }
    }
}

/// Reads the reply to the request that had this id, if it had one.
pub(super) fn reply(text: &[u8], id: Option<u64>) -> Result<Reply, String> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let fields: Fields = serde_json::from_slice(text).map_err(|error| error.to_string())?;
    if let Some(id) = id.filter(|id| fields.id != Some(*id)) {
        return Err(format!("`id` must be the request's, which is {id}"));
    }
    match (fields.results, fields.skip, fields.reject) {
        (Some(rows), None, None) => Ok(Reply::Results(rows)),
        (None, Some(reason), None) => Ok(Reply::Skip(reason)),
        (None, None, Some(message)) => Ok(Reply::Reject(message)),
        _ => Err("it must have exactly one of `results`, `skip` and `reject`".into()),
    }
}

pub(super) fn results(rows: &Rows, program: &Program, inputs: &Batch) -> Result<Results, String> {
    if rows.len() != inputs.rows() {
        return Err(format!("it has {} rows for {} of inputs", rows.len(), inputs.rows()));
    }
    let mut values = Vec::new();
    for (row, cells) in rows.iter().enumerate() {
        let (given, wanted) = (cells.len(), program.results().len());
        if given != wanted {
            return Err(format!("row {row} has {given} values, and the program returns {wanted}"));
        }
        for (cell, width) in cells.iter().zip(program.result_widths()) {
            values.push(value(cell.as_deref(), width)?);
        }
    }
    Ok(Results::from_fn(program.result_widths(), rows.len(), |row, column, width| {
        let value = values[row * program.results().len() + column];
        let text = rows[row][column].as_deref().unwrap_or("null");
        let flaw = || format!("{}, which is no unsigned {width}", excerpt(text));
        (value.unwrap_or(Value::zero(width)), value.is_none().then(flaw))
    }))
}

/// `None` for a number that is out of range. Digits without `0x` are refused, as either radix
/// could be a wrong guess.
fn value(cell: Option<&str>, width: Width) -> Result<Option<Value>, String> {
    let Some(text) = cell else { return Ok(None) };
    let magnitude = text.strip_prefix('-');
    let digits = magnitude.unwrap_or(text).strip_prefix("0x").unwrap_or_default();
    if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(format!("{:?} is not 0x and hexadecimal digits", excerpt(text)));
    }
    Ok(Value::parse(width, text).ok().filter(|_| magnitude.is_none()))
}

pub(super) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(EXCERPT_CHARS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// The program that distinguishes a broken command from one that fails on some programs, and its inputs.
pub(super) fn known_good() -> (Program, Batch) {
    let width = Width::new(32).expect("32 is a width");
    let mut builder = Builder::new("f");
    let parameter = builder.parameter(width);
    let program = builder.finish(&[parameter]).expect("it has a result");
    (program, Batch::of_row(&[Value::from_u64(width, 0x1234_abcd)]))
}
