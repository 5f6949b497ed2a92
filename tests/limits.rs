//! What happens past a limit, on a full disk and with a closed pipe.

use std::fs;

use crate::common::{RefusesEverything, exits, folder, limbwise};
use limbwise_formats::{answer, from_llvm};
use limbwise_fuzz::{Job, Known, Triage, Variant};
use limbwise_interp::{Batch, Case, Flags, Op, Program, Value, Width};

const IDENTITY: &str = "define i8 @f(i8 %a) {\n  ret i8 %a\n}\n; run: @f(1) == 1\n";

fn refusal(text: &str) -> String {
    Case::parse(text).unwrap_err().to_string()
}

fn poison_struct(fields: usize, runs: usize) -> String {
    let of = format!("{{{}}}", vec!["i8"; fields].join(","));
    format!(
        "define {of} @f() {{\n  ret {of} poison\n}}\n{}",
        "; run: @f() == poison\n".repeat(runs)
    )
}

#[test]
fn a_huge_file_is_refused_by_its_size() {
    let folder = folder(&[]);
    fs::File::create(folder.path().join("huge.ll")).unwrap().set_len((256 << 20) + 1).unwrap();
    for command in ["run", "test", "import", "emit --as ll", "fuzz --on sim", "reduce --on sim"] {
        let printed = exits(2, &mut limbwise(&folder, &format!("{command} huge.ll")));
        assert!(printed.stderr.contains("huge.ll: a file has at most 256 MiB"), "{command}");
    }
}

#[test]
#[cfg(unix)]
fn an_endless_polyfill_or_export_is_refused() {
    let printed = exits(2, &mut limbwise(".", "fuzz --on polyfill:/dev/zero"));
    assert!(printed.stderr.contains("at most 16 MiB"), "{}", printed.stderr);
    if cfg!(feature = "server") {
        let folder = folder(&[]);
        let printed = exits(2, &mut limbwise(&folder, "db import /dev/zero"));
        assert!(printed.stderr.contains("at most 32 MiB"), "{}", printed.stderr);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn gen_refuses_far_too_many_inputs_before_it_makes_them() {
    let script = "ulimit -v 1000000; exec \"$0\" gen --inputs 65535 --widths 1-1024 --as ll";
    let mut shell = std::process::Command::new("sh");
    let printed = exits(2, shell.args(["-c", script, crate::common::LIMBWISE]));
    assert!(printed.stderr.contains("ask for fewer"), "{}", printed.stderr);
}

#[test]
fn exhaustive_gen_writes_no_case_that_is_too_large_to_read() {
    let asked = "gen --ops and,or,xor,add,sub,umin,umax --widths 1024 --inputs 65535 --as ll";
    let printed = limbwise(".", asked).output().unwrap();
    assert_eq!((printed.status.code(), printed.stdout.len()), (Some(2), 0));
    assert!(String::from_utf8_lossy(&printed.stderr).contains("at most 256 MiB; ask for fewer"));
}

#[test]
#[cfg(unix)]
fn endless_input_is_refused() {
    assert!(exits(2, &mut limbwise(".", "run /dev/zero")).stderr.contains("at most 256 MiB"));
    let printed = exits(2, limbwise(".", "oracle").stdin(fs::File::open("/dev/zero").unwrap()));
    assert_eq!(printed.json()["error"], "a question's line has at most 64 MiB");
}

#[test]
fn a_function_has_a_million_ops() {
    // Each line is an op for each field, so the millionth op is on line 4,001.
    let of = format!("{{{}}}", ["i8"; 250].join(","));
    let body = "freeze %t poison\n".repeat(4001);
    let text = format!("define i8 @f() {{\n{body}ret i8 0\n}}\n%t = type {of}\n");
    let message = refusal(&text);
    assert!(
        message.contains("line 4002, column 1: a function has at most 1,000,000 ops"),
        "{message}"
    );
    let foreign = text.replace("@f()", "@f(ptr %p)");
    let why = from_llvm(&foreign).unwrap().remove(0).program.unwrap_err();
    assert_eq!(why, "line 4002: a function has at most 1,000,000 ops");
}

#[test]
fn results_and_run_lines_are_limited() {
    assert!(refusal(&poison_struct(4097, 0)).contains("at most 4,096 results"));
    let case = Case::parse(&poison_struct(4000, 2500)).unwrap();
    assert!(std::ptr::eq(case.runs()[0].expected(), case.runs()[2499].expected()));
    assert!(refusal(&poison_struct(4000, 2501)).contains("at most 10,000,000 arguments"));

    let store = |n| format!("%v{n} = add i8 %a, 1\nstore i8 %v{n}, ptr %p\n");
    let stores: String = (0..4097).map(store).collect();
    let kernel = format!("define void @f(i8 %a, ptr %p) {{\n{stores}ret void\n}}\n");
    assert!(from_llvm(&kernel).unwrap().remove(0).program.unwrap_err().contains("4,096 results"));
}

#[test]
fn a_literal_has_1024_characters_and_its_refusal_is_short() {
    let padded = |length: usize| format!("{}1", "0".repeat(length - 1));
    let run = |length| IDENTITY.replace("== 1", &format!("== {}", padded(length)));
    assert!(Case::parse(&run(1024)).is_ok());
    assert!(refusal(&run(1025)).contains("at most 1024 characters"));
    assert!(refusal(&"x".repeat(1 << 20)).len() < 10_000);
    let question = format!(r#"{{"op": "ctpop", "type": "i8", "operands": ["{}"]}}"#, padded(1025));
    assert!(answer(&question).contains("at most 1024 characters"));
}

#[test]
fn a_question_is_one_line_of_bounded_depth() {
    assert!(answer("{").contains("on one line"));
    assert!(answer(&"[".repeat(100_000)).contains("recursion limit"));
}

#[test]
fn the_importer_holds_ret_to_the_header() {
    for (header, ret, is_right) in [
        ("i32", "i32 1", true),
        ("i32", "i64 1", false),
        ("i32", "void", false),
        ("dso_local noundef range(i32 0, 5) i32", "i64 1", false),
        ("internal fastcc void", "i32 1", false),
        ("noundef { i8, ptr }", "{ i8, ptr } zeroinitializer", true),
    ] {
        let text = format!("define {header} @f() {{\n  %p = alloca i8\n  ret {ret}\n}}\n");
        let why = from_llvm(&text).unwrap().remove(0).program.err();
        let wrong = "line 3: the function returns another type than this";
        assert_eq!(why.as_deref(), (!is_right).then_some(wrong), "{text}");
    }
}

#[test]
fn a_function_may_be_named_in_quotes() {
    let folder = folder(&[("f.ll", &IDENTITY.replace("@f", "@\"a b\""))]);
    for name in ["@\"a b\"", "@\"a\\20b\"", "@a b"] {
        assert_eq!(exits(0, limbwise(&folder, "run f.ll").args([name, "7"])).stdout, "0x7 (7)\n");
    }
}

#[test]
fn a_seed_may_be_hexadecimal() {
    let tests = |seed| {
        exits(0, &mut limbwise(".", &format!("gen --ops mul --widths 96 --as ll --seed {seed}")))
            .stdout
    };
    assert_eq!(tests("0x1_0"), tests("16"));
    assert_ne!(tests("0x10"), tests("10"));
    let mut fuzz = limbwise(".", "fuzz --on sim --programs 1 --json --seed 0x10");
    assert_eq!(exits(0, &mut fuzz).json()["seed"], 16);
}

#[test]
fn reduce_takes_a_findings_folder() {
    let folder = folder(&[]);
    let program = Program::of_op(Op::Add, Flags::NONE, Width::BOOL, None).unwrap();
    let (inputs, variant) = (Batch::of_row(&[Value::zero(Width::BOOL); 2]), Variant::default());
    let triage = Triage::new(Known::default()).out(folder.path());
    triage.check(&mut RefusesEverything, Job::new(&program, &inputs, &variant)).unwrap();
    let saved = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    assert!(exits(0, limbwise(&folder, "reduce --on sim").arg(saved)).stdout.contains("not fail"));
    assert!(exits(2, &mut limbwise(&folder, "reduce . --on sim")).stderr.contains("is a folder"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_or_unwritable_destination_is_named() {
    let folder = folder(&[("f.ll", IDENTITY)]);
    for (arguments, cause) in [
        ("emit f.ll --as ll -o /dev/full", "No space left"),
        ("polyfill --type u128 --lang wgsl -o /dev/full", "No space left"),
        ("test f.ll --junit /dev/full", "No space left"),
        ("emit f.ll --as ll -o f.ll/out", "f.ll/out"),
        ("import f.ll --out f.ll/out", "cannot save cases in f.ll/out"),
    ] {
        let printed = exits(2, &mut limbwise(&folder, arguments));
        assert!(printed.stderr.contains(cause), "{arguments}: {}", printed.stderr);
    }
    for arguments in ["gen --ops add --widths 8 --as jsonl", "fuzz f.ll --on sim --programs 1"] {
        let full = fs::File::create("/dev/full").unwrap();
        let printed = exits(2, limbwise(&folder, arguments).stdout(full));
        assert!(printed.stderr.contains("cannot write to standard output: No space left"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_failed_import_leaves_no_part_of_a_case() {
    let folder = folder(&[("f.ll", IDENTITY), ("cases/f.ll", "earlier")]);
    let mut shell = std::process::Command::new("sh");
    let script = "trap '' XFSZ; ulimit -f 0; exec \"$0\" import f.ll --out cases";
    let printed =
        exits(2, shell.current_dir(&folder).args(["-c", script, crate::common::LIMBWISE]));
    assert!(printed.stderr.contains("cannot write cases/f"), "{}", printed.stderr);
    assert_eq!(fs::read_dir(folder.path().join("cases")).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(folder.path().join("cases/f.ll")).unwrap(), "earlier");
}

#[test]
#[cfg(unix)]
fn reduce_prints_a_finding_that_it_cannot_save() {
    // The subject takes the folder's name, after `--out` has been tried.
    let script = r#"touch findings
      while read -r line; do
        id=${line#*\"id\":}
        case $line in *\"op\"*) key=reject;; *) key=skip;; esac
        echo "{\"id\":${id%%,*},\"$key\":\"no\"}"
      done"#;
    let case = "define i8 @f(i8 %a) {\n%r = mul i8 %a, %a\nret i8 %r\n}\n; run: @f(3) == 9\n";
    let reduce = |options: &str| {
        let folder = folder(&[("subject.sh", script), ("f.ll", case)]);
        let mut command = limbwise(&folder, &format!("reduce f.ll {options} --on"));
        let printed = exits(2, command.arg("exec:sh subject.sh"));
        assert!(printed.stderr.contains("cannot save a finding"), "{}", printed.stderr);
        printed
    };
    let text = reduce("").stdout;
    assert!(text.contains("; run: ") && text.contains("not saved"), "{text}");
    let json = reduce("--json").json();
    let unsaved = Case::parse(json["findings"][0]["unsaved_case"].as_str().unwrap()).unwrap();
    assert!(!unsaved.runs().is_empty());
}
