//! The commands that need no subject: `oracle`, `gen`, `check` and `emit --as smtlib`.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;

use crate::common::{exits, folder, limbwise};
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
fn the_oracle_ends_when_its_reader_leaves() {
    let mut command = limbwise(".", "oracle");
    let mut oracle = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    drop(oracle.stdout.take());
    // Far more than a pipe holds.
    let asked = oracle.stdin.take().unwrap().write_all("{}\n".repeat(1 << 18).as_bytes());
    assert!(oracle.wait().unwrap().success() && asked.is_err());
}

#[test]
fn no_generated_test_comes_twice() {
    let text = exits(0, &mut limbwise(".", "gen --widths 1,3 --inputs 3 --as jsonl")).stdout;
    assert_eq!(HashSet::<_>::from_iter(text.lines()).len(), text.lines().count());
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
    let function = |body: &str| format!("define i96 @f(i96 noundef %a) {{\n{body}\nret i96 %r\n}}");
    let check = |status, source: &str, target: &str| {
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
    let (frozen, divides) = ("%s = add nsw i96 %a, %a\n%r = freeze i96 %s", "%d = udiv i96 1, %o");
    assert!(check(1, frozen, strict).contains("target: poison"));
    check(0, frozen, double);
    // Another choice of `undef` could make the source poison too.
    check(
        0,
        "%s = add nsw i96 %a, undef\n%c = icmp slt i96 %a, 0\n%r = select i1 %c, i96 %s, i96 1",
        "%c = icmp slt i96 %a, 0\n%r = select i1 %c, i96 poison, i96 1",
    );
    let hoisted = format!("{strict}\n%o = or i96 %r, 1\n{divides}");
    assert!(check(1, strict, &hoisted).contains("target: ub"));
    check(2, "%r = udiv i96 %a, 0", double);
}

#[test]
fn a_rewrite_is_refuted_where_only_the_target_goes_wrong() {
    let (plain, ranged) = ("i32 %a", "i32 range(i32 0, 10) %a");
    let (same, zero) = ("%r = add i32 %a, 0", "%r = add i32 0, 0");
    for ((from, source), (to, target), wrong) in [
        (
            (plain, same),
            (plain, "%x = sub i32 %a, 1000\n%q = udiv i32 1, %x\n%r = or i32 %a, 0"),
            "ub",
        ),
        ((ranged, zero), (ranged, "%r = and i32 %a, 0"), "poison"),
        ((ranged, "%r = freeze i32 %a"), (ranged, same), "poison"),
        ((ranged, same), ("i32 noundef range(i32 0, 10) %a", same), "ub"),
        ((plain, same), ("i32 range(i32 77778, 77777) %a", same), "poison"),
        ((plain, zero), (plain, "%r = sub i32 undef, undef"), "0x"),
        (
            (plain, zero),
            (
                plain,
                "%u = freeze i1 poison\n%v = freeze i1 poison\n%x = xor i1 %u, %v\n%r = zext i1 %x to i32",
            ),
            "0x1",
        ),
    ] {
        let function = |of, body| format!("define i32 @f({of}) {{\n{body}\nret i32 %r\n}}");
        let folder = folder(&[("a.ll", &function(from, source)), ("b.ll", &function(to, target))]);
        let printed = exits(1, &mut limbwise(&folder, "check a.ll b.ll")).stdout;
        assert!(printed.contains(&format!("target: {wrong}")), "{target}: {printed}");
        exits(0, &mut limbwise(&folder, "check a.ll a.ll"));
    }
}

#[test]
fn a_counterexample_outranks_a_function_that_cannot_be_checked() {
    let function = |name, value| format!("define i8 @{name}() {{\nret i8 {value}\n}}\n");
    let source = function("g", 1) + &function("f", 1);
    let (wrong, right) = (function("f", 2), function("f", 1));
    let folder = folder(&[("a.ll", &source), ("wrong.ll", &wrong), ("right.ll", &right)]);
    for (status, target) in [(1, "wrong.ll"), (2, "right.ll")] {
        let printed = exits(status, &mut limbwise(&folder, &format!("check a.ll {target}")));
        assert!(printed.stderr.contains("has no function @g"), "{}", printed.stderr);
    }
}

#[test]
fn reduce_names_the_functions_that_it_does_not_run() {
    let divide =
        |name, by| format!("define i8 @{name}(i8 %a) {{\n%r = udiv i8 %a, {by}\nret i8 %r\n}}\n");
    let both = divide("ok", 1) + &divide("other", 0);
    let folder = folder(&[("ub.ll", &both), ("run.ll", &format!("{both}; run: @ok(1) == 1\n"))]);
    for (file, why) in
        [("ub.ll", "no input is free of undefined"), ("run.ll", "it has no `; run:`")]
    {
        let printed = exits(0, &mut limbwise(&folder, &format!("reduce {file} --on sim"))).stderr;
        assert!(printed.contains(&format!("@other is not run: {why}")), "{printed}");
    }
}

#[test]
fn a_small_rewrite_is_tried_once_on_every_input() {
    let folder = folder(&[("f.ll", "\u{feff}define i8 @f(i8 %a) {\r\nret i8 %a\r\n}")]);
    let printed = exits(0, &mut limbwise(&folder, "check f.ll f.ll")).stdout;
    assert_eq!(printed, "@f: no counterexample in 256 results\n");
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

#[test]
fn a_function_never_takes_a_name_of_smtlibs() {
    for name in ["lambda", "rotate_left", "sign_extend", "zero_extend", "bvadd"] {
        let folder = folder(&[("f.ll", &format!("define i8 @{name}(i8 %a) {{\nret i8 %a\n}}"))]);
        let text = exits(0, &mut limbwise(&folder, "emit f.ll --as smtlib")).stdout;
        assert!(text.contains(&format!("(define-fun _{name} ")), "{text}");
    }
}
