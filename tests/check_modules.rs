//! What import cuts from a module must not change an answer unnoticed.

use crate::common::{exits, folder, limbwise};

const BRANCHING: &str = "\
define i32 @f(i32 %a, i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %p = phi i32 [ 7, %entry ], [ 2, %then ]
  %x = add i32 %p, %a
  ret i32 %x
}
";

#[test]
fn functions_that_differ_only_in_what_import_cuts_do_not_pass() {
    let folder = folder(&[("a.ll", BRANCHING), ("b.ll", &BRANCHING.replace('7', "99"))]);
    let printed = exits(1, &mut limbwise(&folder, "check a.ll b.ll"));
    assert!(printed.stdout.contains("source: 0x7\n    target: 0x63"), "{}", printed.stdout);
}

#[test]
fn import_keeps_the_dialect_of_a_module_or_refuses_it() {
    let shift = "define i32 @f(i32 %a, i32 %b, ptr %p) {\n%x = shl i32 %a, %b\nret i32 %x\n}\n";
    let (good, bad) = (format!("; dialect: wgsl\n{shift}"), format!("; dialect: wsgl\n{shift}"));
    let folder = folder(&[("good.ll", &good), ("bad.ll", &bad)]);
    exits(0, &mut limbwise(&folder, "import good.ll --out cases"));
    let printed = exits(0, &mut limbwise(&folder, "run cases/f.ll 1 33"));
    assert_eq!(printed.stdout, "0x2 (2)\n");
    let printed = exits(2, &mut limbwise(&folder, "import bad.ll"));
    assert!(printed.stderr.contains("wsgl"), "{}", printed.stderr);
}

#[test]
fn a_cut_function_is_not_shown_as_the_original() {
    let load = "define i8 @f(ptr %p) {\n%a = load i8, ptr %p\n%r = add i8 %a, 1\nret i8 %r\n}\n";
    let folder = folder(&[("load.ll", load)]);
    for command in ["run load.ll 1", "emit load.ll --as wgsl"] {
        let stderr = exits(0, &mut limbwise(&folder, command)).stderr;
        assert!(stderr.contains("which is another function"), "{stderr}");
    }
}
