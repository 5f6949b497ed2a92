//! One question and its answer, each a line of JSON.

use std::error::Error;

use limbwise_interp::{Case, Dialect, Op, Outcome, Program, Value, Width, parts};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A mistyped key must not be passed over, or the answer would be to another question.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Question {
    op: Option<String>,
    #[serde(rename = "type")]
    width: Option<String>,
    to: Option<String>,
    dialect: Option<String>,
    program: Option<String>,
    function: Option<String>,
    #[serde(default)]
    operands: Vec<Json>,
    /// So that a test vector can be asked as it is.
    #[serde(default, rename = "results")]
    _results: IgnoredAny,
}

/// The line that answers a line: an object with `results` or `error`, and the question's `id`.
pub fn answer(line: &str) -> String {
    let mut id = None;
    let question = serde_json::from_str::<Json>(line.trim_start_matches('\u{feff}'));
    let outcomes = question.map_err(not_json).and_then(|mut question| {
        id = question.as_object_mut().ok_or("a question is a JSON object")?.remove("id");
        evaluate(&Question::deserialize(question)?)
    });
    let mut answer = match outcomes {
        Ok(outcomes) => {
            json!({ "results": Vec::from_iter(outcomes.iter().map(Outcome::to_string)) })
        }
        Err(error) => json!({ "error": error.to_string() }),
    };
    if let Some(id) = id {
        answer["id"] = id;
    }
    answer.to_string()
}

/// The usual cause is a question that is spread over lines, as `jq` prints it without `-c`.
fn not_json(error: serde_json::Error) -> Box<dyn Error> {
    format!("a question is a JSON object on one line: {error}").into()
}

fn evaluate(question: &Question) -> Result<Vec<Outcome>> {
    let program = program(question)?;
    let (wanted, given) = (program.parameters().len(), question.operands.len());
    if wanted != given {
        return Err(format!("it takes {wanted} operands, not {given}").into());
    }
    let operands = program.parameter_widths().zip(&question.operands).map(operand);
    Ok(program.eval(&operands.collect::<Result<Vec<_>>>()?)?)
}

fn program(question: &Question) -> Result<Program> {
    match question {
        Question {
            op: Some(op),
            width: Some(width),
            to,
            dialect,
            program: None,
            function: None,
            ..
        } => {
            let (op, flags) = Op::parse_with_flags(op)?;
            let program = Program::of_op(
                op,
                flags,
                width.parse()?,
                to.as_deref().map(str::parse).transpose()?,
            )?;
            Ok(dialect.as_deref().map_or(Ok(Dialect::Llvm), str::parse)?.rewrite(&program)?)
        }
        Question {
            program: Some(text),
            function,
            op: None,
            width: None,
            to: None,
            dialect: None,
            ..
        } => {
            let Some(name) = function else { return Ok(text.parse()?) };
            let program = parts::find_program(&Case::parse(text)?, name).cloned();
            Ok(program.ok_or_else(|| format!("the program has no function `{name}`"))?)
        }
        _ => Err("give `op` and `type`, with `to` and `dialect` if need be; or `program`, with \
                  `function` if need be and any dialect in a `; dialect:` line"
            .into()),
    }
}

fn operand((width, json): (Width, &Json)) -> Result<Value> {
    match json {
        Json::String(text) => {
            parts::check_literal(text)?;
            Ok(Value::parse(width, text)?)
        }
        Json::Number(number) if !number.is_f64() => Ok(Value::parse(width, &number.to_string())?),
        Json::Bool(truth) if width == Width::BOOL => Ok(Value::from_u64(width, (*truth).into())),
        _ => Err(format!(
            "the operand {json} is no integer of at most 64 bits; write it as a string"
        )
        .into()),
    }
}
