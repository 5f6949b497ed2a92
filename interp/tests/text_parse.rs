//! What the parser accepts, and what it then means.

use limbwise_interp::{Case, Outcome, Program, Value, Width};

/// Checks every `run:` line, in the text as written and as printed, and gives their number.
#[track_caller]
fn passing_runs(text: &str) -> usize {
    let parse = |text: &str| Case::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let case = parse(text);
    let printed = parse(&case.to_string());
    assert_eq!(printed.to_string(), case.to_string());
    for run in case.runs().iter().chain(printed.runs()) {
        for case in [&case, &printed] {
            let outcomes = case.program(run.function()).unwrap().eval(run.arguments()).unwrap();
            assert_eq!(outcomes, run.expected(), "{run}\n{case}");
        }
    }
    case.runs().len()
}

const TOOL_OUTPUT: &str = r#"; ModuleID = 'x.c'
; RUN: opt -S %s | FileCheck %s
source_filename = "x;.c"
target datalayout = "e-p:64:64"
target triple = "x86_64-unknown-linux-gnu"
module asm "nop"
%unused = type <{ ptr, [4 x <2 x float>], target("spirv.Image", i8, 1) }>
$f = comdat any
@table = private constant [2 x double] [double 1.0e+00, double 0x3FF0000000000000], align 8
@text = global [3 x i8] c"}\0A\00"
/* A block
   comment. */
define dso_local fastcc noundef zeroext i8 @f(i8 signext %0, i8 "key"="value" %"b \22;") local_unnamed_addr #0 section ".text" comdat align 16 !dbg !1 {
    #dbg_value(i8 %0, !1, !DIExpression(DW_OP_LLVM_fragment, 0, 8), !1)
  call void @llvm.dbg.value(metadata i8 %0, metadata !1, metadata !DIExpression()), !dbg !1
  %2 = tail call i8 @llvm.umax.i8(i8 %0, i8 %"b \22;") #0, !dbg !1
  %3 = sub i8 %2, 1, !dbg !1, !annotation !{!"x"}
  ret i8 %3, !dbg !1
}
; run: @f(3, 9) == 8
declare i8 @llvm.umax.i8(i8, i8) #1
declare !dbg !1 noundef i32 @printf(ptr nocapture, ...)
attributes #0 = { nounwind memory(argmem: read) uwtable(sync) alignstack=8 "target-cpu"="x86-64" }
attributes #1 = { nocreateundeforpoison speculatable }
!llvm.ident = !{!0}
!0 = !{!"clang"}
!1 = distinct !DISubprogram(name: "f", flags: DIFlagPrototyped | DIFlagAllCallsDescribed)
^0 = module: (path: "x.o", hash: (0, 0, 0, 0, 0))
"#;

#[test]
fn what_cannot_change_a_value_is_skipped() {
    assert_eq!(passing_runs(TOOL_OUTPUT), 1);
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let clean = Case::parse(TOOL_OUTPUT).unwrap();
    for ending in ["\r\n", "\r"] {
        let saved = Case::parse(&format!("\u{feff}{}", TOOL_OUTPUT.replace('\n', ending))).unwrap();
        assert_eq!(saved.to_string(), clean.to_string());
        assert_eq!(saved.runs()[0].line(), 20);
    }
}

#[test]
fn damaged_text_never_panics() {
    let text = format!("{TOOL_OUTPUT}{STRUCTS}{PROMISES}; é\n");
    let mut refused = 0;
    for (position, character) in text.char_indices() {
        let (before, after) = (&text[..position], &text[position + character.len_utf8()..]);
        let filler = ["", "é", "\"", "{", "}", ",", "\n", "%", "\t!", "("][position % 10];
        for damaged in [before.to_owned(), format!("{before}{filler}{after}")] {
            match Case::parse(&damaged) {
                Ok(case) => assert!(Case::parse(&case.to_string()).is_ok(), "{case}"),
                Err(error) => {
                    assert!(error.to_string().contains(&format!("line {},", error.line())));
                    refused += 1;
                }
            }
        }
    }
    assert!(refused > text.len());
}

#[test]
fn deep_nesting_uses_no_stack() {
    for bracket in ["{", "(", "<", "[", "{ i8, "] {
        let deep = bracket.repeat(100_000);
        for start in ["define ", "@g = global ", "define {i8} @f() { ret {i8} "] {
            assert!(Case::parse(&format!("{start}{deep}")).is_err());
        }
    }
}

#[test]
fn unnamed_values_are_numbered_as_in_llvm() {
    let text = r#"
        define i8 @implicit(i8, i8 %b, i8) { sub i8 %0, %1  %4 = add i8 %3, %b  ret i8 %4 }
        define i8 @labelled(i8) { entry: %1 = add i8 %0, 1  ret i8 %1 }
        define i8 @gaps(i8 %3) { 7: add i8 %3, 1  %"8" = add i8 %8, %8  ret i8 %8 }
        ; run: @implicit(9, 100, 2) == 107
        ; run: @labelled(1) == 2
        ; run: @gaps(1) == 2"#;
    assert_eq!(passing_runs(text), 3);
}

#[test]
fn literals_mean_what_they_do_in_llvm() {
    for (literal, expected) in [
        ("i16 u0x00FF", "255"),
        ("i16 s0x0F", "-1"),
        ("i16 s0x5", "-3"),
        ("i16 s0x00", "0"),
        ("i16 s0x0100", "-256"),
        ("i16 s0x8000", "0x8000"),
        ("i8 s0x1FF", "-1"),
        ("i8 -128", "128"),
        ("i8 zeroinitializer", "0"),
        ("i1 true", "1"),
        ("i1 -1", "true"),
        ("i96 18446744073709551620", "0x1_0000_0000_0000_0004"),
        (&format!("i1024 s0x8{}", "0".repeat(255)), &format!("-0x8{}", "0".repeat(255))),
        ("i8 poison", "poison"),
        ("i8 undef", "unspecified"),
    ] {
        let of = literal.split(' ').next().unwrap();
        let text = format!("define {of} @f() {{ ret {literal} }} ; run: @f() == {expected}");
        assert_eq!(passing_runs(&text), 1);
    }
}

const STRUCTS: &str = "
define %pair @choose(i1 %c, i8 %a) {
  %sum = call { i8, i1 } @llvm.uadd.with.overflow(i8 %a, i8 1)
  %half = insertvalue %pair poison, i8 %a, 0
  %r = select i1 %c, %pair %sum, %pair %half
  ret %pair %r
}
%pair = type { i8, i1 }
; run: @choose(1, 255) == {0, 1}
; run: @choose(0, 255) == {255, poison}
define { i8, i8 } @frozen() {
  %r = freeze { i8, i8 } { i8 7, i8 poison }
  ret { i8, i8 } %r
}
; run: @frozen() == {7, unspecified}
define { i8 } @one(i8 %a) {
  %z = extractvalue { i1, i8 } zeroinitializer, 1
  %q = udiv i8 %z, %a
  %r = insertvalue { i8 } undef, i8 %q, 0
  ret { i8 } %r
}
; run: @one(1) == {0}
; run: @one(0) == ub
";

#[test]
fn structs_are_their_fields() {
    assert_eq!(passing_runs(STRUCTS), 5);
    assert!(Case::parse(STRUCTS).unwrap().to_string().contains("define { i8 } @one"));
}

const PROMISES: &str = "
define i8 @parameter(i8 returned range(i8 -1, 2) %a) { ret i8 %a }
; run: @parameter(-1) == -1
; run: @parameter(2) == poison
define noundef range(i8 0, 2) i8 @result(i8 %a) { ret i8 %a }
; run: @result(1) == 1
; run: @result(2) == ub
define i8 @call(i8 %a) {
  %r = call range(i8 1, 9) i8 @llvm.ctpop.i8(i8 noundef range(i8 0, 9) %a)
  ret i8 %r
}
; run: @call(7) == 3
; run: @call(0) == poison
; run: @call(9) == ub
define i8 @metadata(i8 %a) {
  %r = call i8 @llvm.ctpop.i8(i8 %a), !range !7, !noundef !{}
  ret i8 %r
}
!7 = !{i8 1, i8 9}
; run: @metadata(3) == 2
; run: @metadata(0) == ub
define { i8, i8 } @flags(i8 %a) {
  %x = call i8 @llvm.cttz.i8(i8 %a, i1 true)
  %y = call i8 @llvm.cttz.i8(i8 %a, i1 false)
  %p = insertvalue { i8, i8 } poison, i8 %x, 0
  %q = insertvalue { i8, i8 } %p, i8 %y, 1
  ret { i8, i8 } %q
}
; run: @flags(0) == {poison, 8}
";

#[test]
fn promises_are_honoured() {
    assert_eq!(passing_runs(PROMISES), 10);
}

const IDENTITY: &str = "define i8 @f(i8 %a) { ret i8 %a }\n";

#[test]
fn a_near_miss_is_still_a_run_line() {
    for start in [";run:", ";; run: ", "  ;\trun : ", "; Run: ", "; RUN: ", "; run "] {
        assert_eq!(passing_runs(&format!("{IDENTITY}{start}@f(i8 0x1_0)==16 ; why")), 1, "{start}");
    }
}

#[test]
fn a_near_miss_is_still_a_lowering() {
    for start in ["; Lowering: ", "; lowering "] {
        let case = Case::parse(&format!("{start}limb=u64, emit=wgsl\n{IDENTITY}")).unwrap();
        assert_eq!(case.lowering(), Some("limb=u64, emit=wgsl"), "{start}");
    }
}

#[test]
fn prose_and_llvm_test_lines_are_comments() {
    let comments = "; RUN: llc < %s\n; run it twice\n; running: no\n; Lowering: is done later\n\
                    ; dialect: llvm\n; CHECK: run: @f(1) == 2\n\
                    ; run::main\n; lowering::mul\n; dialect::parse\n; RUN: opt -passes='a(b)' %s";
    let case = Case::parse(&format!("{IDENTITY}{comments}")).unwrap();
    assert!(case.runs().is_empty() && case.lowering().is_none());
}

#[test]
fn a_lowering_stays_on_its_line() {
    let mut case =
        Case::parse(&format!("; lowering: limb=u64,emit=wgsl ; why\n{IDENTITY}")).unwrap();
    assert_eq!(case.lowering(), Some("limb=u64,emit=wgsl"));
    case.set_lowering("a=b\nc");
    assert_eq!(Case::parse(&case.to_string()).unwrap().lowering(), Some("a=b c"));
}

#[test]
fn added_runs_are_checked() {
    let mut case = Case::new(IDENTITY.parse::<Program>().unwrap());
    let (byte, bit) = (Value::all_ones(Width::new(8).unwrap()), Value::zero(Width::BOOL));
    assert!(case.add_run("g", vec![byte], vec![Outcome::Ub]).is_err());
    assert!(case.add_run("f", vec![bit], vec![Outcome::Ub]).is_err());
    assert!(case.add_run("f", vec![byte], vec![]).is_err());
    assert!(case.add_run("f", vec![byte], vec![Outcome::Value(bit)]).is_err());
    case.add_run("f", vec![byte], vec![Outcome::Value(byte)]).unwrap();
    assert_eq!(case.runs()[0].to_string(), "; run: @f(0xff) == 0xff");
    assert_eq!(passing_runs(&case.to_string()), 1);
}

#[test]
fn a_literal_that_ends_in_cc_is_no_calling_convention() {
    let text = "define i8 @f() {\n%r = call i8 @llvm.umax.i8(i8 u0xcc, i8 1)\nret i8 %r\n}";
    let program: limbwise_interp::Program = text.parse().unwrap();
    assert_eq!(program.eval(&[]).unwrap()[0].to_string(), "0xcc");
}
