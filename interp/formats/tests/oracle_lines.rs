//! Questions and their answers.

use serde_json::{Value, json};

fn ask(question: &Value) -> Value {
    serde_json::from_str(&limbwise_formats::answer(&question.to_string())).unwrap()
}

#[test]
fn ops_and_programs_are_evaluated() {
    let program = "define i8 @f(i8 %a) {\nret i8 %a\n}\ndefine i8 @g() {\nret i8 undef\n}";
    for (question, results) in [
        (
            json!({"op": "uadd.with.overflow", "type": "i96", "operands": [-1, "1"]}),
            json!(["0x0", "0x1"]),
        ),
        (json!({"op": "add.nsw", "type": "i8", "operands": [127, 1]}), json!(["poison"])),
        (json!({"op": "udiv", "type": "i8", "operands": [7, 0]}), json!(["ub"])),
        (
            json!({"op": "udiv", "type": "i8", "dialect": "smtlib", "operands": [7, 0]}),
            json!(["0xff"]),
        ),
        (
            json!({"op": "sext", "type": "i1", "to": "i4", "operands": [true], "results": []}),
            json!(["0xf"]),
        ),
        (json!({"program": program, "function": "@g"}), json!(["unspecified"])),
    ] {
        assert_eq!(ask(&question), json!({ "results": results }), "{question}");
    }
}

#[test]
fn a_bad_question_gets_its_id_and_the_cause() {
    for (mut question, cause) in [
        (
            json!({"op": "udiv", "type": "i8", "dialet": "wgsl", "operands": [7, 0]}),
            "unknown field `dialet`",
        ),
        (json!({"op": "add", "type": "i1025", "operands": [1, 1]}), "i1025 is not supported"),
        (json!({"op": "add", "type": "i8", "operands": [256, 1]}), "does not fit"),
        (json!({"op": "add", "type": "i128", "operands": [1e30, 1]}), "write it as a string"),
        (json!({"op": "add", "type": "i8", "operands": [1]}), "2 operands, not 1"),
        (json!({"op": "add", "operands": [1, 1]}), "give `op` and `type`"),
        (json!({"program": "define"}), "line 1"),
    ] {
        question["id"] = json!([7]);
        let answer = ask(&question);
        assert!(
            answer["id"] == json!([7]) && answer["error"].as_str().unwrap().contains(cause),
            "{answer}"
        );
    }
    assert!(
        ["", "[]", "{"]
            .iter()
            .all(|line| limbwise_formats::answer(line).starts_with(r#"{"error":"#))
    );
}
