//! The commands on functions with branches, loops, vectors and memory.

use std::fs;
use std::process::Command;

use crate::common::{exits, folder, limbwise};

const ODD_LANES: &str = include_str!("functions/product-of-odd-lanes.ll");
const WITH_FLOAT: &str = "define i32 @f(i32 %a, float %x) {
  %n = fptosi float %x to i32
  %r = add i32 %a, %n
  ret i32 %r
}
; run: @f(1, 2) == 3";

#[test]
#[ignore = "needs clang 22 and lavapipe"]
fn clang_22_wide_integers_give_the_values_of_c_on_the_interpreter_and_a_device() {
    let source = "typedef unsigned _BitInt(256) wide;
        wide power(wide base, unsigned n) { wide r = 1; for (n &= 7; n; n >>= 1, base *= base) if (n & 1) r *= base; return r; }
        wide share(wide a, wide b) { return b ? a / b : a; }";
    let folder = folder(&[("wide.c", source)]);
    for level in ["-O0", "-O2"] {
        let arguments = [level, "--target=x86_64-linux-gnu", "-S", "-emit-llvm", "wide.c"];
        exits(0, Command::new("clang-22").current_dir(&folder).args(arguments));
        for (call, value) in [("@power 3 5", "0xf3 (243)\n"), ("@share 7 0", "0x7 (7)\n")] {
            for on in ["", " --on vulkan:llvmpipe", " --on llvm-opt"] {
                assert_eq!(
                    exits(0, &mut limbwise(&folder, &format!("run wide.ll {call}{on}"))).stdout,
                    value
                );
            }
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_gets_the_text_and_a_finding_keeps_it() {
    let folder = folder(&[("odd.ll", ODD_LANES)]);
    exits(0, &mut limbwise(&folder, "test odd.ll --on llvm-jit"));
    exits(1, &mut limbwise(&folder, "test odd.ll --on llvm-opt"));
    let fuzz = "fuzz odd.ll --on llvm-opt --lowering pipeline=instcombine --programs 2 --json";
    let summary = exits(1, &mut limbwise(&folder, fuzz)).json();
    let case = folder.path().join(summary["findings"][0]["case"].as_str().unwrap());
    assert!(fs::read_to_string(case).unwrap().contains("@llvm.vector.reduce.mul"));
    exits(1, &mut limbwise(&folder, "test findings --on llvm-opt"));
    exits(0, &mut limbwise(&folder, &format!("{fuzz} --known findings")));
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_runs_vectors_and_attributes_as_written_and_skips_what_it_cannot_read() {
    let text = "declare void @use(i8)
        define internal fastcc <2 x i8> @lanes(<2 x i8> %v, i8 signext %s) {
          call void @use(i8 %s)
          %r = insertelement <2 x i8> %v, i8 %s, i32 1
          ret <2 x i8> %r
        }
        define signext i8 @same(i8 signext %a) {
          ret i8 %a
        }
        define i8 @ours(<1 x i8> %v) {
          %r = call i8 @limbwise.smod.i8(i8 7, i8 4)
          ret i8 %r
        }
        ; run: @lanes(<1, 2>, -3) == <1, -3>
        ; run: @same(-3) == -3
        ; run: @ours(<0>) == 3";
    let folder = folder(&[("all.ll", text)]);
    let summary =
        exits(0, &mut limbwise(&folder, "test all.ll --on llvm-jit --on llvm-opt --json")).json();
    assert!(summary["passed"] == 4 && summary["skipped"] == 2, "{summary}");
}

#[test]
fn check_tries_poison_and_takes_one_file() {
    let pair = |attribute: &str| {
        format!(
            "define i1 @src(i1 %a, i1 {attribute} %b) {{
              br i1 %a, label %then, label %else
            then:
              ret i1 %b
            else:
              ret i1 false
            }}
            define i1 @tgt(i1 %a, i1 %b) {{
              %r = and i1 %a, %b
              ret i1 %r
            }}"
        )
    };
    let folder = folder(&[("wrong.ll", &pair("")), ("right.ll", &pair("noundef"))]);
    let printed = exits(1, &mut limbwise(&folder, "check wrong.ll")).stdout;
    assert!(printed.contains("counterexample (0x0, poison)"), "{printed}");
    exits(0, &mut limbwise(&folder, "check right.ll"));
}

#[test]
#[cfg(unix)]
fn a_failure_on_a_poison_argument_is_recorded_replays_and_reaches_no_device() {
    use std::os::unix::fs::PermissionsExt;
    let select =
        "define i1 @f(i1 %a, i1 %b) {\n  %r = select i1 %a, i1 %b, i1 false\n  ret i1 %r\n}";
    let opt = "#!/bin/sh\n[ \"$1\" = --version ] && exec echo LLVM version 22.0.0\n\
               for last; do :; done; sed 's/select i1 \\(%[a-z]*\\), i1 \\(%[a-z]*\\), i1 false/and i1 \\1, \\2/' \"$last\"";
    let folder = folder(&[("select.ll", select), ("opt", opt)]);
    fs::set_permissions(folder.path().join("opt"), fs::Permissions::from_mode(0o755)).unwrap();
    let on = "--on llvm-opt --llvm-dir .";
    let summary =
        exits(1, &mut limbwise(&folder, &format!("fuzz select.ll {on} --programs 1 --json")))
            .json();
    let case = folder.path().join(summary["findings"][0]["case"].as_str().unwrap());
    assert!(fs::read_to_string(case).unwrap().contains("(0, poison) == 0"));
    exits(1, &mut limbwise(&folder, &format!("test findings {on}")));
    let printed = exits(2, &mut limbwise(&folder, "test findings --on sim")).stdout;
    assert!(printed.contains("can take a poison argument"), "{printed}");
}

#[test]
fn an_input_past_the_loop_bound_neither_passes_nor_fails() {
    let text = "define i8 @f(i8 %n) {
          br label %loop
        loop:
          %i = phi i8 [ 0, %0 ], [ %next, %loop ]
          %next = add i8 %i, 1
          %more = icmp ne i8 %i, %n
          br i1 %more, label %loop, label %end
        end:
          ret i8 %i
        }
        ; run: @f(200) == 200";
    let folder = folder(&[("loop.ll", text)]);
    assert!(exits(2, &mut limbwise(&folder, "run loop.ll 200")).stderr.contains("--loop-bound"));
    assert!(exits(2, &mut limbwise(&folder, "test loop.ll")).stdout.contains("not evaluated"));
    exits(0, &mut limbwise(&folder, "test loop.ll --loop-bound 200"));
    exits(2, &mut limbwise(&folder, "test loop.ll --loop-bound 100001"));
}

#[test]
fn inputs_meet_assumptions_and_reach_nested_branches() {
    let function = |name: &str, deepest: u8| {
        format!(
            "define i8 @{name}(i64 %a, i64 %b, i64 %c, i64 %d) {{
              %first = icmp eq i64 %a, 81985529216486895
              call void @llvm.assume(i1 %first)
              %sum = add i64 %b, 1234567
              %second = icmp eq i64 %sum, 998877665544
              br i1 %second, label %inner, label %end
            inner:
              %third = icmp eq i64 %c, 5566778899001
              %mixed = xor i64 %d, 4444444
              %fourth = icmp ne i64 %mixed, 31415926535
              %stays = select i1 %third, i1 %fourth, i1 true
              br i1 %stays, label %end, label %deepest
            deepest:
              ret i8 {deepest}
            end:
              ret i8 0
            }}\n"
        )
    };
    let folder = folder(&[("pair.ll", &(function("src", 1) + &function("tgt", 2)))]);
    exits(1, &mut limbwise(&folder, "check pair.ll"));
}

#[test]
fn every_result_on_dataflow_says_so() {
    let folder = folder(&[("float.ll", WITH_FLOAT)]);
    let summary = exits(0, &mut limbwise(&folder, "test float.ll --json")).json();
    assert!(summary["passed"] == 1 && summary["dataflow"] == 1, "{summary}");
    for command in
        ["test float.ll", "fuzz float.ll --on sim --programs 1", "reduce float.ll --on sim"]
    {
        assert!(
            exits(0, &mut limbwise(&folder, command)).stdout.contains("DATAFLOW ONLY"),
            "{command}"
        );
    }
    let emitted = exits(0, &mut limbwise(&folder, "emit float.ll --as wgsl")).stdout;
    assert!(emitted.starts_with("// This is only the integer dataflow of @f"), "{emitted}");
    assert!(
        emitted.contains("Parameter 2 is %n, the result of `fptosi float %x to i32`"),
        "{emitted}"
    );
    assert!(
        exits(2, &mut limbwise(&folder, "check float.ll float.ll"))
            .stderr
            .contains("cannot be read exactly")
    );
}

#[test]
fn check_sees_a_branch_on_undef_and_passes_no_target_that_it_cannot_evaluate() {
    for (status, body) in
        [(1, "br i1 undef, label %end, label %end\nend:"), (2, "call void @llvm.trap()")]
    {
        let text = format!(
            "define i8 @src(i8 %a) {{\nret i8 %a\n}}\ndefine i8 @tgt(i8 %a) {{\n{body}\nret i8 %a\n}}"
        );
        let printed =
            exits(status, &mut limbwise(folder(&[("pair.ll", &text)]).path(), "check pair.ll"));
        assert!(
            printed.stdout.contains("target: ub")
                || printed.stderr.contains("its target is not evaluated")
        );
    }
}
