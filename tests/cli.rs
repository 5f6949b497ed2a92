//! The command's contract, on subjects that need no driver.

use std::fs;

use crate::common::{Printed, exits, folder, limbwise};
use serde_json::json;

const SUM: &str = "\
define { i96, i1 } @sum(i96 %a, i96 %b) {
  %r = call { i96, i1 } @llvm.uadd.with.overflow.i96(i96 %a, i96 %b)
  ret { i96, i1 } %r
}
; run: @sum(-1, 1) == {0, 1}
";

const HALVE: &str = "\
define i8 @halve(i8 %a, i8 %b) {
  %q = udiv i8 %a, %b
  %h = lshr exact i8 %q, 1
  ret i8 %h
}
; run: @halve(8, 2) == 2
; run: @halve(3, 1) == poison
; run: @halve(3, 0) == ub
";

fn first_words(printed: &Printed) -> String {
    let words = printed.stdout.lines().map(|line| line.split(' ').next().unwrap());
    words.collect::<Vec<_>>().join(" ")
}

#[test]
fn eval_prints_each_outcome_first_on_its_line() {
    for (arguments, expected) in [
        ("udiv i256 0xff 7", "0x24"),
        ("icmp.slt i8 -1 0", "0x1"),
        ("icmp.slt.samesign i8 -1 0", "poison"),
        ("add.nsw.nuw i8 127 1", "poison"),
        ("add i16 -0x80 -1_000", "0xfb98"),
        ("uadd.with.overflow i96 -1 2", "0x1 0x1"),
        ("ctlz i13 0", "0xd"),
        ("ctlz.zero_poison i13 0", "poison"),
        ("sdiv i8 -128 -1", "ub"),
        ("sext i4 -0x2 --to i8", "0xfe"),
        ("select i8 0 5 6", "0x6"),
    ] {
        let printed = exits(0, &mut limbwise(".", &format!("eval {arguments}")));
        assert_eq!(first_words(&printed), expected, "{arguments}");
    }
}

#[test]
fn bad_usage_and_bad_input_exit_2_and_name_the_cause() {
    let both = format!("{SUM}{HALVE}");
    let folder = folder(&[
        ("both.ll", &both),
        ("float.ll", "define i8 @f(i8 %a) {\n  %x = fadd i8 %a, %a\n  ret i8 %x\n}\n"),
        ("quiet.ll", "define i8 @f(i8 %a) {\n  ret i8 %a\n}\n"),
        ("notes/readme.txt", ""),
    ]);
    for (arguments, cause) in [
        ("", "Usage"),
        ("eval add i1025 1 1", "i1025"),
        ("eval frob i8 1", "unknown op `frob`"),
        ("eval add.exact i8 1 1", "exact"),
        ("eval add i8 1", "takes 2 operands, not 1"),
        ("eval add i8 1 256", "256 does not fit in i8"),
        ("eval zext i8 1", "--to"),
        ("run both.ll 1 2", "@sum, @halve"),
        ("run both.ll @nope 1 2", "no function @nope"),
        ("run absent.ll", "absent.ll"),
        ("test float.ll", "fadd"),
        ("test quiet.ll", "nothing was checked"),
        ("test notes", "no .ll file"),
        ("test --on cuda", "vulkan"),
        ("test --on vulkan:no-such-card", "no usable adapter matches"),
        ("test --on sim --lowering limb=u7", "limb"),
        ("fuzz --on sim --time 0s", "more than zero"),
        ("fuzz --on sim --programs 0", "--programs"),
        ("fuzz --on sim --widths 1-2000", "2000"),
        ("fuzz --on sim --ops frob", "frob"),
        ("fuzz --on sim --out both.ll/findings", "both.ll/findings"),
        ("test --shard 0/2", "I from 1 to N"),
        ("test --shard 3/2", "I from 1 to N"),
        ("test quiet.ll --shard 2/2", "nothing was checked"),
        ("test --junit notes", "it is a folder"),
        ("sweep --on sim --shard 2", "I/N"),
        ("sweep --on sim --junit both.ll/sweep.xml", "both.ll is not a folder"),
        ("sweep --on sim --known absent", "absent"),
        ("fuzz --on sim --known absent", "absent"),
        ("reduce both.ll", "--on"),
        ("reduce absent.ll --on sim", "absent.ll"),
        ("reduce both.ll --on sim --out quiet.ll", "cannot save findings"),
        ("emit both.ll --as wgsl", "several functions"),
    ] {
        let printed = exits(2, &mut limbwise(&folder, arguments));
        assert!(printed.stderr.contains(cause), "{arguments}: {}", printed.stderr);
    }
}

#[test]
fn every_help_has_an_example() {
    let (mut commands, mut seen) = (vec![String::new()], Vec::new());
    while let Some(command) = commands.pop() {
        let help = exits(0, &mut limbwise(".", &format!("{command} --help"))).stdout;
        let (_, examples) = help.split_once("\nExample").expect(&command);
        assert!(examples.contains(&format!("limbwise{command}")), "{command}");
        let listing = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        let entries = listing.map_while(|line| line.strip_prefix("  "));
        let names = entries.filter_map(|entry| entry.split(' ').next());
        let names = names.filter(|name| !["", "help"].contains(name));
        commands.extend(names.map(|name| format!("{command} {name}")));
        seen.push(command);
    }
    assert!(seen.contains(&" db prune".to_owned()), "{seen:?}");
}

#[test]
fn run_evaluates_and_traces_a_function() {
    let folder = folder(&[("both.ll", &format!("{SUM}{HALVE}")), ("sum.ll", SUM)]);
    assert_eq!(
        first_words(&exits(0, &mut limbwise(&folder, "run sum.ll -1 -0x1"))),
        "0xfffffffffffffffffffffffe 0x1"
    );
    let trace = exits(0, &mut limbwise(&folder, "run both.ll @halve -1 5 --trace")).stdout;
    assert!(trace.contains("%q: i8 = udiv %a, %b = 0x33 (51)\n"), "{trace}");
    assert!(trace.ends_with("\npoison\n"), "{trace}");
}

#[test]
fn test_counts_run_lines() {
    let windows = format!("\u{feff}{}", SUM.replace('\n', "\r\n"));
    let folder = folder(&[
        ("cases/sum.ll", &windows),
        ("cases/deep/halve.ll", HALVE),
        ("cases/._sum.ll", "\0"),
    ]);
    for (on, passed, skipped) in [("", 4, 0), ("--on sim", 2, 2), ("--on sim --on interp", 6, 2)] {
        let report = exits(0, &mut limbwise(&folder, &format!("test cases --json {on}"))).json();
        let counts = ["passed", "failed", "skipped"].map(|key| report[key].clone());
        assert_eq!(counts, [json!(passed), json!(0), json!(skipped)], "{on}");
    }
}

#[test]
fn a_failed_expectation_exits_1_and_names_its_line() {
    let folder = folder(&[("halve.ll", &HALVE.replace("== 2", "== 3"))]);
    for on in ["interp", "sim"] {
        let printed = exits(1, &mut limbwise(&folder, &format!("test halve.ll --on {on}")));
        assert!(printed.stdout.contains("halve.ll:6"), "{}", printed.stdout);
    }
}

#[test]
fn the_built_in_corpus_passes() {
    let (all, with_values) = crate::common::corpus_lines();
    for (on, passed) in [("interp", all), ("sim", with_values)] {
        let report =
            exits(0, &mut limbwise(folder(&[]).path(), &format!("test --json --on {on}"))).json();
        assert!(report["passed"] == passed && report["skipped"] == all - passed, "{report}");
    }
}

#[test]
fn emit_writes_a_shader_and_a_case_that_still_passes() {
    let folder = folder(&[("sum.ll", SUM)]);
    assert!(exits(0, &mut limbwise(&folder, "emit sum.ll --as wgsl")).stdout.contains("@compute"));
    exits(0, &mut limbwise(&folder, "emit sum.ll --as ll -o again.ll"));
    assert_eq!(exits(0, &mut limbwise(&folder, "test again.ll --json")).json()["passed"], 1);
}

#[test]
fn a_seed_repeats_a_campaign_whatever_the_jobs() {
    let folder = folder(&[]);
    let counts = |options: &str| {
        let arguments = format!("fuzz --on sim --programs 12 --widths 1-64,96 --json {options}");
        let report = exits(0, &mut limbwise(&folder, &arguments)).json();
        assert_eq!(report["findings"], json!([]));
        assert!(report["seconds"].is_number() && report["subjects"][0]["adapter"].is_string());
        ["programs", "results", "undefined", "skipped"].map(|key| report[key].as_u64().unwrap())
    };
    let first = counts("--seed 1 --jobs 1");
    assert!(first[0] == 12 && first[1] > 1000, "{first:?}");
    assert_eq!(first, counts("--seed 1 --jobs 3"));
    assert_ne!(first, counts("--seed 2 --jobs 1"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0, "a clean run leaves nothing behind");
}

#[test]
fn fuzz_takes_a_users_file_and_prints_its_seed() {
    let printed = exits(
        0,
        &mut limbwise(folder(&[("sum.ll", SUM)]).path(), "fuzz sum.ll --on sim --programs 2"),
    );
    assert!(printed.stdout.contains("--seed "), "{}", printed.stdout);
}

#[test]
fn a_campaign_that_compared_nothing_exits_2() {
    let folder =
        folder(&[("ub.ll", "define i8 @f(i8 %a) {\n  %q = udiv i8 %a, 0\n  ret i8 %q\n}\n")]);
    let printed = exits(2, &mut limbwise(&folder, "fuzz ub.ll --on sim --programs 2"));
    assert!(printed.stderr.contains("compared nothing"), "{}", printed.stderr);
}

#[test]
#[cfg(target_os = "linux")]
fn without_an_adapter_fuzz_says_that_it_tests_the_simulator() {
    let folder = folder(&[]);
    let mut command = limbwise(&folder, "fuzz --programs 2 --json");
    for name in ["VK_ICD_FILENAMES", "VK_DRIVER_FILES", "__EGL_VENDOR_LIBRARY_FILENAMES"] {
        command.env(name, folder.path().join("absent.json"));
    }
    let printed = exits(0, &mut command);
    assert!(printed.stderr.contains("apt-get install"), "{}", printed.stderr);
    assert_eq!(printed.json()["subjects"][0]["backend"], "sim");
}

#[test]
fn a_closed_output_changes_no_exit_status() {
    let folder = folder(&[("halve.ll", &HALVE.replace("== 2", "== 3"))]);
    for (arguments, status) in [("emit halve.ll --as wgsl", 0), ("test halve.ll", 1)] {
        let (_, writer) = std::io::pipe().unwrap();
        let printed = exits(status, limbwise(&folder, arguments).stdout(writer));
        assert_eq!(
            printed.stderr,
            "note: standard output was closed, so the rest is not printed\n"
        );
    }
}

#[test]
fn what_was_never_checked_is_named() {
    let only_ub = HALVE.replace("; run: @halve(8, 2) == 2\n", "");
    let folder = folder(&[("sum.ll", SUM), ("halve.ll", &only_ub)]);
    let unchecked = |arguments| {
        exits(0, &mut limbwise(&folder, arguments)).json()["subjects"][0]["unchecked"].clone()
    };
    assert_eq!(unchecked("test sum.ll halve.ll --on sim --json"), json!(["halve.ll"]));
    assert_eq!(unchecked("fuzz sum.ll halve.ll --on sim --programs 1 --json"), json!(["halve"]));
}

#[test]
fn a_function_without_run_lines_among_others_is_named() {
    let both = format!("{SUM}define i8 @forgotten(i8 %a) {{\n  ret i8 %a\n}}\n");
    let folder = folder(&[("sum.ll", SUM), ("both.ll", &both)]);
    for on in ["", "--on sim"] {
        let warnings = |file| exits(0, &mut limbwise(&folder, &format!("test {file} {on}"))).stderr;
        assert!(warnings("both.ll").contains("not checked: @forgotten of both.ll"), "{on}");
        assert!(!warnings("sum.ll").contains("not checked"), "{on}");
    }
}

#[test]
fn pins_change_a_cases_lowering_and_keep_the_rest_of_it() {
    let folder =
        folder(&[("sum.ll", &format!("; lowering: limb=u64,emit=spirv,carry=native\n{SUM}"))]);
    let shader =
        exits(0, &mut limbwise(&folder, "emit sum.ll --as wgsl --lowering emit=wgsl")).stdout;
    assert!(["limb=u64", "emit=wgsl", "carry=compare"].iter().all(|axis| shader.contains(axis)));
}

#[test]
fn emit_does_not_overwrite_its_input() {
    let folder = folder(&[("sum.ll", SUM)]);
    exits(2, &mut limbwise(&folder, "emit sum.ll --as wgsl -o ./sum.ll"));
    assert_eq!(fs::read_to_string(folder.path().join("sum.ll")).unwrap(), SUM);
}

#[test]
fn eval_applies_a_dialect_or_shows_them_all() {
    let eval = |status, dialect| {
        exits(status, &mut limbwise(".", &format!("eval udiv i8 7 0 --dialect {dialect}")))
    };
    assert_eq!(eval(0, "wgsl").stdout, "0x7 (7)\n");
    let all = eval(0, "all").stdout;
    let outcomes: Vec<_> =
        all.lines().map(|line| line.split_whitespace().nth(1).unwrap()).collect();
    assert_eq!(outcomes, ["ub", "ub", "0xff", "0x7", "ub"]);
    assert!(eval(2, "glsl").stderr.contains("unknown dialect"));
}
