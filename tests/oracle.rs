//! The commands that need no subject: `oracle`, `gen`, `check` and `emit --as smtlib`.

mod common;

use std::fs::{self, File};

use common::{exits, folder, limbwise};
use serde_json::{Value, json};

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_oracle_goes_on_after_a_bad_line() {
    let folder = folder(&[]);
    let good = r#"{"op": "udiv", "type": "i256", "operands": ["0xff", 7]}"#;
    let bytes =
        [format!("\u{feff}{good}\r\n\r\n").as_bytes(), b"\xff{\n", good.as_bytes()].concat();
    fs::write(folder.path().join("in"), bytes).unwrap();
    let questions = File::open(folder.path().join("in")).unwrap();
    let answers = lines(&exits(0, limbwise(&folder, "oracle").stdin(questions)).stdout);
    let right = json!({"results": ["0x24"]});
    assert!(
        matches!(&answers[..], [a, b, c] if *a == right && b["error"].is_string() && *c == right)
    );
}

#[test]
fn generated_tests_hold_in_both_formats() {
    let generate = |format| {
        exits(0, &mut limbwise(".", &format!("gen --widths 1,80,1024 --inputs 3 --as {format}")))
            .stdout
    };
    let (case, vectors) = (generate("ll"), generate("jsonl"));
    let folder = folder(&[("all.ll", &case), ("all.jsonl", &vectors)]);
    let tested = exits(0, &mut limbwise(&folder, "test all.ll --on sim --json")).json();
    let questions = File::open(folder.path().join("all.jsonl")).unwrap();
    let answers = lines(&exits(0, limbwise(&folder, "oracle").stdin(questions)).stdout);
    assert!(answers.len() > 500 && tested["passed"] == answers.len(), "{tested}");
    assert!(
        answers
            .iter()
            .zip(lines(&vectors))
            .all(|(answer, vector)| answer["results"] == vector["results"])
    );
    exits(2, &mut limbwise(".", "gen --ops bswap --widths 7 --as ll"));
}

#[test]
fn a_rewrite_may_be_more_defined_and_never_less() {
    let function = |body: &str| format!("define i96 @f(i96 %a) {{\n{body}\nret i96 %r\n}}");
    let check = |status, source, target| {
        let folder = folder(&[("a.ll", &function(source)), ("b.ll", &function(target))]);
        exits(status, &mut limbwise(&folder, "check a.ll b.ll")).stdout
    };
    let (double, strict) = ("%r = shl i96 %a, 1", "%r = add nsw i96 %a, %a");
    check(0, strict, double);
    assert!(check(1, double, strict).contains("target: poison"));
    check(1, "%r = sdiv i96 %a, 2", "%r = ashr i96 %a, 1");
    check(1, double, "%s = add nsw i96 %a, %a\n%r = freeze i96 %s");
    check(0, "%r = mul i96 %a, 0", "%f = freeze i96 poison\n%r = sub i96 %f, %f");
    check(0, "%r = mul i96 %a, 0", "%r = and i96 undef, 0");
    check(1, "%r = mul i96 %a, 0", "%r = and i96 undef, 1");
    check(2, "%r = udiv i96 %a, 0", double);
}

#[test]
fn smtlib_is_written_with_its_logic() {
    let folder = folder(&[("f.ll", "define i8 @xor(i8 %a) {\n%r = xor i8 %a, 3\nret i8 %r\n}")]);
    let text = exits(0, &mut limbwise(&folder, "emit f.ll --as smtlib")).stdout;
    assert!(
        text.starts_with("(set-logic QF_BV)\n(define-fun _xor ((p0 (_ BitVec 8))) (_ BitVec 8)"),
        "{text}"
    );
}
