//! `--on llvm-opt` and `llvm-jit`, through the command.
#![cfg(unix)]

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::{exits, folder, limbwise};

/// Takes every `xor` for an `or`.
const WRONG_OPT: &str = r#"#!/bin/sh
[ "$1" = --version ] && exec echo 'LLVM version 22.1.0'
for module; do :; done
sed 's/= xor /= or /' "$module"
"#;

fn only_finding(folder: &Path) -> PathBuf {
    let mut findings = folder.join("findings").read_dir().unwrap().map(|it| it.unwrap().path());
    let finding = findings.find(|path| path.is_dir()).unwrap();
    assert!(!findings.any(|path| path.is_dir()));
    finding
}

fn rerun(finding: &Path) -> std::process::Output {
    let mut script = Command::new("sh");
    script
        .arg(finding.join("llvm/rerun.sh"))
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .output()
        .unwrap()
}

/// A folder whose `tools/opt-22` runs this script on `$module`.
fn with_opt(script: &str, case: &str) -> tempfile::TempDir {
    let opt = WRONG_OPT.replace(WRONG_OPT.lines().last().unwrap(), script);
    let folder = folder(&[("script", &opt), ("case.ll", case)]);
    let install = ["-c", "mkdir tools && install script tools/opt-22"];
    exits(0, Command::new("sh").current_dir(&folder).args(install));
    folder
}

const ON_FAKE: &str = "--on llvm-opt --llvm-dir tools";

#[test]
fn a_campaign_finds_added_poison_and_undefined_behaviour_as_check_does() {
    let case = "define i64 @f(i64 %a, i64 %b) {\n%s = add nsw i64 %a, %b\nTAIL\nret i64 %r\n}";
    for (tail, sed, seen) in [
        ("%r = freeze i64 %s", r"s/freeze i64 \(.*\)/or i64 \1, 0/", "garbled (poison)"),
        ("%r = or i64 %s, 0", "/%b/s/define /define noundef /", "garbled (ub)"),
    ] {
        let folder = with_opt(&format!("sed '{sed}' \"$module\""), &case.replace("TAIL", tail));
        let fuzz = format!("fuzz case.ll {ON_FAKE} --programs 1 --seed 1");
        let printed = exits(1, &mut limbwise(&folder, &fuzz)).stdout;
        assert!(printed.starts_with("mismatch") || printed.contains("\nmismatch"), "{printed}");
        assert!(printed.contains(seen), "{printed}");
        exits(1, &mut limbwise(&folder, &format!("test findings {ON_FAKE}")));
        exits(0, &mut limbwise(&folder, &format!("{fuzz} --known findings")));
        let fixed = with_opt("cat \"$module\"", "");
        exits(0, limbwise(&fixed, &format!("test {ON_FAKE}")).arg(folder.path().join("findings")));
    }
}

#[test]
fn lowering_pins_a_compilers_axis() {
    let wrong_in_one =
        r#"case "$*" in *=instcombine*) sed 's/= xor /= or /';; *) cat;; esac <"$module""#;
    let case = "define i8 @f(i8 %a, i8 %b) {\n%r = xor i8 %a, %b\nret i8 %r\n}\n\
                ; lowering: pipeline=instcombine\n; run: @f(1, 1) == 0";
    let folder = with_opt(wrong_in_one, case);
    for command in ["test case.ll", "reduce case.ll", "fuzz case.ll --programs 20 --seed 1"] {
        for (pin, status) in [("limb=u32", 1), ("pipeline=others", 0), ("pipeline=instcombine", 1)]
        {
            exits(status, &mut limbwise(&folder, &format!("{command} {ON_FAKE} --lowering {pin}")));
        }
    }
    for (options, cause) in [
        ("--on sim --lowering pipeline=others", "has the axis `pipeline`"),
        ("--on llvm-opt --lowering pipeline=none", "pipeline=default|instcombine|others"),
        ("--on llvm-opt --lowering pipe=others", "unknown axis `pipe`"),
    ] {
        let error = exits(2, &mut limbwise(&folder, &format!("test case.ll {options}"))).stderr;
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_wrong_optimiser_is_found_reduced_and_can_be_rerun() {
    let (folder, on) = (with_opt(WRONG_OPT.lines().last().unwrap(), ""), ON_FAKE);
    let fuzz = format!("fuzz {on} --ops xor,add --widths 32 --programs 12 --seed 1 -j 1");
    let printed = exits(1, &mut limbwise(&folder, &fuzz));
    for words in
        ["llvm-opt: opt, LLVM 22.1.0", "layer at fault: compiler", "program, 1 op", "= or i32"]
    {
        assert!(printed.stdout.contains(words), "{words}: {}", printed.stdout);
    }
    exits(0, &mut limbwise(&folder, &format!("{fuzz} --known findings")));
    exits(1, &mut limbwise(&folder, &format!("test findings {on}")));
    exits(0, &mut limbwise(&folder, "test findings --on sim"));
    let mut findings = folder.path().join("findings").read_dir().unwrap();
    let finding = findings.next().unwrap().unwrap().path();
    assert_eq!(rerun(&finding).stdout, std::fs::read(finding.join("llvm/optimised.ll")).unwrap());
}

#[test]
fn a_replay_names_the_same_llvm_and_arguments() {
    let folder = folder(&[("script", WRONG_OPT)]);
    let install = ["-c", "mkdir 'my tools' && install script 'my tools/opt-22'"];
    exits(0, Command::new("sh").current_dir(&folder).args(install));
    let fuzz = "fuzz --on llvm-opt --ops xor --widths 32 --programs 4 --seed 1 -j 1";
    let options = ["--llvm-dir", "my tools", "--llvm-args", "-O1 '-two words'"];
    let printed = exits(1, limbwise(&folder, fuzz).args(options));
    let finding = only_finding(folder.path());
    let report = std::fs::read_to_string(finding.join("report.md")).unwrap();
    for (text, place) in [(&printed.stdout, folder.path()), (&report, &finding)] {
        let line = text.lines().find_map(|line| line.split_once("limbwise test ")).unwrap().1;
        let words = shlex::split(line).unwrap();
        assert_eq!(shlex::split(words.last().unwrap()).unwrap(), ["-O1", "-two words"]);
        exits(1, limbwise(place, "test").args(words));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_keeps_our_spirv_extensions_beside_the_users() {
    let case = "; run: @f(1, 2) == 3\n\
                define i80 @f(i80 %a, i80 %b) {\n  %r = add i80 %a, %b\n  ret i80 %r\n}\n";
    let folder = folder(&[("wide.ll", case)]);
    for arguments in ["--spirv-ext=+SPV_KHR_expect_assume", "-spirv-ext +SPV_KHR_expect_assume"] {
        let test = "test wide.ll --on llvm-spirv --llvm-args";
        exits(0, limbwise(&folder, test).arg(arguments));
    }
    let unknown = "test wide.ll --on llvm-spirv --llvm-args=--spirv-ext=+SPV_NO_such_thing";
    exits(2, &mut limbwise(&folder, unknown));
}

#[test]
fn a_missing_tool_and_broken_quoting_are_errors() {
    let folder = folder(&[]);
    let printed = exits(2, &mut limbwise(&folder, "fuzz --on llvm-jit --llvm-dir nowhere"));
    assert!(printed.stderr.contains("no `lli` or `lli-N` in nowhere"), "{}", printed.stderr);
    let printed = exits(2, limbwise(&folder, "fuzz --on llvm-opt").env("PATH", folder.path()));
    assert!(printed.stderr.contains("--llvm-dir"), "{}", printed.stderr);
    let printed = exits(2, &mut limbwise(&folder, "fuzz --on llvm-opt --llvm-args '-O1"));
    assert!(printed.stderr.contains("inside a quotation"), "{}", printed.stderr);
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_with_arguments_that_spoil_every_run_is_unusable() {
    let folder = folder(&[]);
    for arguments in [
        "llvm-opt --llvm-args -passes=no-such-pass",
        "llvm-opt --llvm-args -disable-output",
        "llvm-jit --llvm-args -no-such-option",
    ] {
        let printed = exits(2, &mut limbwise(&folder, &format!("fuzz --on {arguments}")));
        assert!(printed.stderr.contains("only returns its argument"), "{}", printed.stderr);
    }
    assert!(!folder.path().join("findings").exists());
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_agrees_on_generated_programs() {
    let fuzz = "fuzz --on llvm-opt --on llvm-jit --widths 1-128 --programs 100 --seed 1 --json";
    let summary = exits(0, &mut limbwise(folder(&[]).path(), fuzz)).json();
    assert!(summary["programs"] == 200 && summary["skipped"] == 0, "{summary}");
}

#[test]
#[ignore = "needs LLVM 22"]
#[cfg(target_arch = "x86_64")]
fn llvm_22_aborts_on_a_wide_funnel_shift_and_the_finding_reruns_it() {
    let folder = folder(&[("case.ll", include_str!("../corpus/bug-llvm-wide-funnel-shift.ll"))]);
    exits(0, &mut limbwise(&folder, "test case.ll --on llvm-opt"));
    exits(1, &mut limbwise(&folder, "fuzz case.ll --on llvm-jit --programs 1 --seed 1"));
    let stderr = String::from_utf8(rerun(&only_finding(folder.path())).stderr).unwrap();
    assert!(stderr.contains("unsupported library call operation"), "{stderr}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_gets_mutations_of_a_given_function() {
    let seed = "define i8 @f(i8 %a) {\n  %r = shl i8 %a, 1\n  ret i8 %r\n}";
    let fuzz = "fuzz --mutate seed.ll --on llvm-opt --lowering pipeline=sccp --programs 300 --seed 1 --json";
    let summary = exits(0, &mut limbwise(folder(&[("seed.ll", seed)]).path(), fuzz)).json();
    assert!(summary["subjects"][0]["ops"].as_array().unwrap().len() > 10, "{summary}");
}

#[test]
fn a_function_without_an_op_is_not_mutated() {
    let folder = folder(&[("seed.ll", "define i8 @f(i8 %a) {\n  ret i8 %a\n}")]);
    let stderr = exits(2, &mut limbwise(&folder, "fuzz --mutate seed.ll --on sim")).stderr;
    assert!(stderr.contains("at least one op"), "{stderr}");
}
