//! What the parser refuses, and how it says so.

use limbwise_interp::{Case, Program};

/// Checks the cause, and that the error points at the text's `§`.
#[track_caller]
fn refused(marked: &str, cause: &str) {
    let error = Case::parse(&marked.replace('§', "")).expect_err(marked);
    assert!(error.message().contains(cause), "{marked}\n{error}");
    let before = marked.split_once('§').unwrap().0;
    let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
    assert_eq!((error.line(), error.column()), (before.split('\n').count(), column), "{error}");
}

#[test]
fn an_error_shows_its_place_and_cause() {
    let error = Case::parse("define i8 @f(i8 %a) {\n  %r = zext i8 %a to i1025\n}").unwrap_err();
    let expected = "\
line 2, column 22: i1025 is not supported: widths go from i1 to i1024
  |
2 |   %r = zext i8 %a to i1025
  |                      ^^^^^";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn an_error_holds_no_control_character() {
    let error = Case::parse("define i8 @f() { ret i8 %\"\x1b[2J\" }").unwrap_err();
    assert!(!error.to_string().contains('\x1b') && !error.message().contains('\x1b'));
}

#[test]
fn an_error_in_a_long_line_of_any_characters_renders() {
    for filler in ["x", "é", "漢", "\t", "\u{301}", "\u{202e}", "🦀", "\x1b"] {
        for count in (0..200).step_by(7) {
            let long = filler.repeat(count);
            for operand in
                [format!("%\"{long}\" }} ; {long}"), format!("/*{long}*/"), "漢".to_owned()]
            {
                let text = format!("define i8 @\"f{long}\"() {{ ret i8 {operand}");
                assert!(Case::parse(&text).unwrap_err().to_string().starts_with("line 1, column"));
            }
        }
    }
}

#[test]
fn a_check_is_never_taken_for_a_comment() {
    for (line, cause) in [
        ("; run: §@f(1) == 1 ; run: @f(1) == 2", "one directive"),
        ("; lowering: §limb=u32 ; run: @f(1) == 2", "one directive"),
        ("; dialect: §llvm ; run: @f(1) == 2", "one directive"),
        ("; run @f(1) §= 2", "expected `==`"),
        ("; RUN: §f(1) == 2", "expected a call"),
    ] {
        refused(&format!("define i8 @f(i8 %a) {{ ret i8 %a }}\n{line}"), cause);
    }
}

#[test]
fn utf16_and_bitcode_are_not_text() {
    for marked in ["§\u{fffd}\u{fffd}d\0e\0", "d§\0e\0", "BC§\u{fffd}\u{fffd}5"] {
        refused(marked, "not UTF-8 text");
    }
}

#[test]
fn bad_instructions() {
    for (line, cause) in [
        ("%r = add i8 %a, §256", "256 does not fit in i8"),
        ("%r = add i8 %a, §-129", "-129 does not fit in i8"),
        ("%r = add i8 %a, §u0x100", "u0x100 does not fit in i8"),
        ("%r = add i8 %a, §s0x100", "s0x100 does not fit in i8"),
        ("%r = add i8 %a, §0x10", "write an integer as `u0x`"),
        (&format!("%r = add i8 %a, §{}", "0".repeat(1025)), "at most 1024 characters"),
        ("%r = add i8 %a, §1_0", "expected a value of type i8"),
        ("%r = add i8 %a, §true", "`true` is i1, not i8"),
        ("%r = add i8 %a, §%r", "`%r` is not defined before this use"),
        ("%r = add i9 §%a, 1", "`%a` is i8, not i9"),
        ("%r = add i8 %a, §ptrtoint (ptr @g to i8)", "outside the subset"),
        ("§%a = add i8 1, 1", "`%a` is defined twice"),
        ("§%0 = add i8 1, 1", "expected `%1` or above"),
        ("%r = §add exact i8 %a, 1", "does not take the flag `exact`"),
        ("%r = icmp §lt i8 %a, 1", "expected a predicate"),
        ("%r = §trunc i8 %a to i8", "needs a narrower result type"),
        ("%r = §umax i8 %a, 1", "a call of `@llvm.umax`"),
        ("%r = §frob i8 %a", "unknown instruction `frob`"),
        ("%r = §load i8, ptr @g", "`load` is outside the subset"),
        ("§br label %next", "`br` is outside the subset"),
        ("%r = add §<2 x i8> poison, poison", "a vector is outside the subset"),
        ("%r = select i1 1, i8 1, §i9 1", "this arm is i9"),
        ("%r = extractvalue { i8 } poison, §1", "{ i8 } has no field 1"),
        ("%r = extractvalue i8 %a, §0", "i8 has no field 0"),
        ("%r = insertvalue { i9 } poison, §i8 %a, 0", "field 0 is i9, not i8"),
        ("%r = freeze { i8 } §{ i9 1 }", "this struct is { i9 }"),
        ("%r = freeze { §{ i8 } } poison", "a struct is outside the subset"),
        ("%r = add i8 %a, 1, §!range !0", "`!range` is outside the subset"),
        ("%r = call i8 §@f(i8 %a)", "`@f` is outside the subset"),
        ("call void §@llvm.assume(i1 true)", "`@llvm.assume` is outside the subset"),
        ("%r = call i8 §@llvm.smod.i8(i8 1, i8 1)", "outside the subset"),
        ("%r = call i8 §@llvm.ctpop.i9(i8 %a)", "`@llvm.ctpop.i8`"),
        ("%r = call i2 §@llvm.scmp.i8.i2(i8 1, i8 1)", "`@llvm.scmp.i2.i8`"),
        ("%r = call §i9 @llvm.ctpop(i8 %a)", "returns i8, not i9"),
        ("%r = call i8 §@llvm.ctlz.i8(i8 %a)", "`i1 true` or `i1 false`"),
        ("%r = call i8 @llvm.abs.i8(i8 %a, i1 §poison)", "`i1 true` or `i1 false`"),
        ("%r = call i8 §@limbwise.ubfe(i8 %a, i32 0, i32 1)", "is i32, not i8"),
        ("%r = call §range(i9 0, 1) i8 @llvm.ctpop(i8 1)", "the range is i9"),
        ("%r = call i8 @llvm.ctpop(i8 §returned 1)", "`returned` is outside the subset"),
        ("%r = call i8 @llvm.ctpop(i8 1) §noreturn", "`noreturn` is outside the subset"),
        ("%r = call i8 @llvm.ctpop(i8 1) §[ \"x\"() ]", "operand bundle"),
        ("%r = call i8 @llvm.ctpop(i8 1), §!range !{i8 0, i8 1, i8 4, i8 5}", "a second range"),
        ("ret §i9 0", "returns i8, not i9"),
        ("ret i8 0 §next:", "a second block is outside the subset"),
    ] {
        refused(&format!("define i8 @f(i8 %a) {{\n{line}\nret i8 %a\n}}"), cause);
    }
}

const F: &str = "define i8 @f(i8 %a) { ret i8 %a }";

#[test]
fn bad_modules() {
    for (text, cause) in [
        ("§", "no function is defined"),
        ("define §void @f() { ret void }", "`void` is outside the subset"),
        ("define i8 @f(§i8* %p) { ret i8 0 }", "a pointer is outside the subset"),
        ("define i8 @f(§{ i8 } %p) { ret i8 0 }", "a struct parameter"),
        ("define §%t @f() { ret %t poison }", "`%t` is not defined"),
        ("%t = type { §%t }\ndefine %t @f() { ret %t poison }", "outside the subset"),
        ("define i8 @f(i8 §range(i8 1, 1) %a) { ret i8 0 }", "must differ"),
        ("define i8 @f(i8 §returned %a) { ret i8 0 }", "`returned`"),
        ("define i8 @f() #0 { ret i8 0 }\nattributes #0 = { cold §noreturn }", "`noreturn`"),
        ("define i8 §@llvm.abs.i8() { ret i8 0 }", "cannot be defined"),
        ("define i8 @f() { ret i8 0§", "expected `}`, but the text ends"),
        ("define i8 §@\"f() { ret i8 0 }", "the closing `\"` is missing"),
        (&format!("{F}\ndefine i8 §@f() {{ ret i8 0 }}"), "`@f` is defined twice"),
        (&format!("{F}\n§defne i8 @g() {{ ret i8 0 }}"), "found `defne`"),
        (&format!("declare i8 @h()\n§defne i8 @g() {{ ret i8 0 }}\n{F}"), "found `defne`"),
        (&format!("{F}\ndeclare §noundef i8 @limbwise.smod.i8(i8, i8)"), "on a declaration"),
    ] {
        refused(text, cause);
    }
}

#[test]
fn bad_directives() {
    for (line, cause) in [
        ("; run: §f(1) == 1", "expected a call"),
        ("; run:§", "expected a call"),
        ("; run: §@g(1) == 1", "`@g` is not defined"),
        ("; run: @f§() == 1", "expected 1 argument, found 0"),
        ("; run: @f(1, §2) == 1", "expected 1 argument, found more"),
        ("; run: @f(§256) == 1", "does not fit in i8"),
        ("; run: @f(§i9 1) == 1", "is i8, not i9"),
        ("; run: @f(§poison) == 1", "not a decimal"),
        ("; run: @f(1)§", "expected `==`"),
        ("; run: @f(1) §= 1", "expected `==`"),
        ("; run: @f(1) == 1 §2", "expected the end of the line"),
        ("; run: @f(1) == {§ub}", "write `== ub`"),
        ("; run: @pair() == §1", "2 fields in braces"),
        ("; dialect: §glsl", "unknown dialect `glsl`"),
        (";Dialect:§wat", "unknown dialect `wat`"),
        ("§; lowering:", "expected a lowering"),
        ("; lowering: a=b\n§; lowering: a=c", "at most one"),
    ] {
        refused(
            &format!("{F}\ndefine {{i1, i1}} @pair() {{ ret {{i1, i1}} undef }}\n{line}"),
            cause,
        );
    }
}

#[test]
fn a_program_is_one_function() {
    let error = format!("{F}\ndefine i8 @g() {{ ret i8 0 }}").parse::<Program>().unwrap_err();
    assert_eq!(
        (error.line(), error.message()),
        (2, "a program is one function, and this is a second")
    );
}
