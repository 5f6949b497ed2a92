//! The oracle's lines of JSON.

use fastrand::Rng;
use limbwise_interp::{Dialect, Value};
use serde_json::{Value as Json, json};

use crate::bytes::{self, text_input};

/// The input of `oracle`. Bytes that are UTF-8 stand for themselves. The others stand for a question
/// about a generated program or one of its ops, with typos.
pub struct Question(String);

impl Question {
    /// Panics unless the answer is one line of JSON, with results or an error, and with an `id` if
    /// the question has one. Tells whether it has results.
    pub fn check(&self) -> bool {
        self.check_answer(&limbwise_formats::answer(&self.0))
    }

    fn check_answer(&self, line: &str) -> bool {
        assert!(!line.contains(['\n', '\r']), "the answer has several lines: {line}");
        let answer: Json = serde_json::from_str(line).expect("the answer is JSON");
        let question = serde_json::from_str::<Json>(self.0.trim_start_matches('\u{feff}'));
        let has_id = question.is_ok_and(|question| question.get("id").is_some());
        assert_eq!(answer.get("id").is_some(), has_id, "the id is lost or made up: {line}");
        match (&answer["results"], &answer["error"]) {
            (Json::Array(results), Json::Null) if results.iter().all(Json::is_string) => true,
            (Json::Null, Json::String(error)) if !error.is_empty() => false,
            _ => panic!("the answer has neither results nor an error: {line}"),
        }
    }
}

text_input!(Question, generate);

fn generate(bytes: &[u8], rng: &mut Rng) -> arbitrary::Result<String> {
    let program = bytes::program(bytes, rng);
    let (mut question, operands) = match program.instructions().first() {
        Some(first) if rng.bool() => {
            let dialect = Dialect::ALL[rng.usize(..Dialect::ALL.len())];
            let question = json!({
                "op": first.op().name(),
                "type": first.width().to_string(),
                "to": first.target().map(|width| width.to_string()),
                "dialect": dialect.name(),
            });
            (question, first.operands())
        }
        _ => (json!({ "id": 1, "program": program.to_string() }), program.parameters()),
    };
    let operand = |&value| {
        let value = Value::from_words(program.width(value), &[rng.u64(..) >> rng.u8(..64); 16]);
        if rng.bool() { value.to_string() } else { value.to_signed_decimal() }
    };
    question["operands"] = operands.iter().map(operand).collect();
    Ok(question.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_that_are_no_text_give_both_good_and_bad_questions() {
        let answered = bytes::shortest::<Question>().skip(128).filter(Question::check).count();
        assert!((25..100).contains(&answered), "{answered} of 128");
    }

    #[test]
    #[should_panic = "the id is lost"]
    fn an_answer_without_its_id_is_caught() {
        Question(r#"{"id": 1}"#.into()).check_answer(r#"{"error": "no op"}"#);
    }
}
