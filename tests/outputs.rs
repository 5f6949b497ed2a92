//! No output replaces an input, a database or a case.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;

use crate::common::{exits, folder, limbwise};

const CASE: &str = "define i8 @f(i8 %a) {\n  ret i8 %a\n}\n; run: @f(1) == 1\n";

#[test]
fn a_case_is_never_overwritten_by_any_name() {
    let folder = folder(&[("a.ll", CASE), ("b.ll", CASE), ("mine.wgsl", "fn u64_add() {}")]);
    symlink("a.ll", folder.path().join("soft")).unwrap();
    fs::hard_link(folder.path().join("a.ll"), folder.path().join("hard")).unwrap();
    for command in [
        "test b.ll --junit",
        "sweep --on sim --junit",
        "emit a.ll --as ll -o",
        "emit b.ll --as wgsl -o",
        "polyfill --type u64 --lang wgsl -o",
    ] {
        for name in ["a.ll", "./a.ll", "soft", "hard"] {
            let printed = exits(2, &mut limbwise(&folder, &format!("{command} {name}")));
            assert!(printed.stderr.contains("would overwrite"), "{command}: {}", printed.stderr);
        }
    }
    let printed =
        exits(2, &mut limbwise(&folder, "sweep --on polyfill:mine.wgsl --junit mine.wgsl"));
    assert!(printed.stderr.contains("would overwrite the input"), "{}", printed.stderr);
    assert_eq!(fs::read_to_string(folder.path().join("a.ll")).unwrap(), CASE);
    // What an earlier run wrote is replaced.
    for command in ["test a.ll --junit out.xml", "emit a.ll --as ll -o out.ll"].repeat(2) {
        exits(0, &mut limbwise(&folder, command));
    }
}

#[test]
#[cfg(feature = "server")]
fn a_database_is_never_overwritten() {
    let folder = folder(&[("a.ll", CASE)]);
    exits(0, &mut limbwise(&folder, "token create rack --db a.db"));
    for command in ["db export --db a.db -o", "db export --db sqlite:a.db -o", "test a.ll --junit"]
    {
        for name in ["a.db", "a.db-wal"] {
            let printed = exits(2, &mut limbwise(&folder, &format!("{command} {name}")));
            assert!(printed.stderr.contains("would overwrite"), "{}", printed.stderr);
        }
    }
    assert!(exits(0, &mut limbwise(&folder, "token list --db a.db")).stdout.contains("rack"));
}

#[test]
fn a_write_that_fails_leaves_the_old_file() {
    let folder = folder(&[("u64.wgsl", "earlier")]);
    let script =
        "trap '' XFSZ; ulimit -f 1; exec \"$0\" polyfill --type u64 --lang wgsl -o u64.wgsl";
    let mut shell = std::process::Command::new("sh");
    exits(2, shell.current_dir(&folder).args(["-c", script, crate::common::LIMBWISE]));
    assert_eq!(fs::read_to_string(folder.path().join("u64.wgsl")).unwrap(), "earlier");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}
