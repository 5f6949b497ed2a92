//! The exported functions, called as C calls them.

#![allow(unsafe_code, reason = "the API takes raw pointers")]

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use limbwise_capi::LimbwiseStatus::{InvalidArgument, NotUtf8, NullPointer, OutOfRange};
use limbwise_capi::*;

const UNTOUCHED: LimbwiseOutcome =
    LimbwiseOutcome { kind: LimbwiseKind::Ub, width: 0, word_count: 0, words: [7; 16] };

fn last_error() -> String {
    unsafe { CStr::from_ptr(limbwise_last_error()) }.to_str().unwrap().to_owned()
}

fn operand(words: &[u64]) -> LimbwiseOperand {
    LimbwiseOperand { words: words.as_ptr(), word_count: words.len() }
}

fn eval(
    op: &CStr,
    [width, target]: [u32; 2],
    dialect: &CStr,
    operands: &[&[u64]],
) -> Result<Vec<u64>, LimbwiseStatus> {
    let operands: Vec<_> = operands.iter().map(|words| operand(words)).collect();
    let (op, dialect, mut outcome) = (op.as_ptr(), dialect.as_ptr(), UNTOUCHED);
    let (first, count) = (operands.as_ptr(), operands.len());
    match unsafe { limbwise_eval_op(op, width, target, dialect, first, count, &mut outcome, 1) } {
        LimbwiseStatus::Ok => Ok(outcome.words[..outcome.word_count].to_vec()),
        status => {
            assert_eq!(outcome, UNTOUCHED);
            Err(status)
        }
    }
}

#[test]
fn an_operand_is_never_narrowed_at_any_width() {
    for width in 1..=1024 {
        let bit = |position: u32| {
            let mut words = vec![0; LIMBWISE_MAX_WORDS + 1];
            words[position as usize / 64] = 1 << (position % 64);
            words
        };
        let top = bit(width - 1);
        let same = eval(c"freeze", [width, 0], c"llvm", &[&top]).unwrap();
        assert_eq!(same, top[..width.div_ceil(64) as usize]);
        assert_eq!(eval(c"freeze", [width, 0], c"llvm", &[&bit(width)]), Err(OutOfRange));
    }
}

#[test]
fn an_op_takes_flags_a_target_and_a_dialect() {
    assert_eq!(eval(c"add", [8, 0], c"llvm", &[&[127], &[1]]), Ok(vec![128]));
    assert_eq!(eval(c"add.nsw", [8, 0], c"llvm", &[&[127], &[1]]), Ok(vec![]));
    assert_eq!(eval(c"sext", [8, 65], c"llvm", &[&[0xff]]), Ok(vec![u64::MAX, 1]));
    assert_eq!(eval(c"udiv", [8, 0], c"smtlib", &[&[3], &[0]]), Ok(vec![0xff]));
}

#[test]
fn misuse_has_a_code_and_names_its_cause() {
    let two: &[&[u64]] = &[&[1], &[2]];
    for (op, widths, dialect, operands, status, cause) in [
        (c"frob", [8, 0], c"llvm", two, InvalidArgument, "frob"),
        (c"add", [0, 0], c"llvm", two, InvalidArgument, "i0"),
        (c"add", [1025, 0], c"llvm", two, InvalidArgument, "i1025"),
        (c"add", [8, 16], c"llvm", two, InvalidArgument, "`add` of i8"),
        (c"zext", [8, 0], c"llvm", &two[..1], InvalidArgument, "`zext` of i8"),
        (c"add", [8, 0], c"glsl", two, InvalidArgument, "glsl"),
        (c"add.nsw", [8, 0], c"wasm", two, InvalidArgument, "nsw"),
        (c"add", [8, 0], c"llvm", &two[..1], InvalidArgument, "`operand_count` must be 2, not 1"),
        (c"uadd.with.overflow", [8, 0], c"llvm", two, InvalidArgument, "`outcome_count` must be 2"),
        (c"add", [8, 0], c"llvm", &[&[1], &[]], InvalidArgument, "`operands[1].words` is empty"),
        (c"\xff", [8, 0], c"llvm", two, NotUtf8, "`op`"),
    ] {
        assert_eq!(eval(op, widths, dialect, operands), Err(status), "{cause}");
        assert!(last_error().contains(cause), "{}", last_error());
    }
}

#[test]
fn a_program_tells_its_widths_and_gives_each_result() {
    let (mut program, mut widths, mut count) = (null_mut(), null(), 0);
    let mut outcomes = [UNTOUCHED; 2];
    let operands = [operand(&[0x1fff]), operand(&[3])];
    unsafe {
        limbwise_program_of_op(
            c"uadd.with.overflow".as_ptr(),
            13,
            0,
            c"llvm".as_ptr(),
            &mut program,
        );
        limbwise_program_parameter_widths(program, &mut widths, &mut count);
        assert_eq!(std::slice::from_raw_parts(widths, count), [13, 13]);
        limbwise_program_result_widths(program, &mut widths, &mut count);
        assert_eq!(std::slice::from_raw_parts(widths, count), [13, 1]);
        limbwise_program_eval(program, operands.as_ptr(), 2, outcomes.as_mut_ptr(), 2);
        limbwise_program_free(program);
    }
    assert_eq!(outcomes.map(|outcome| (outcome.width, outcome.words[0])), [(13, 2), (1, 1)]);
}

#[test]
fn a_program_may_have_no_operands_and_no_single_answer() {
    let text = c"define i8 @f() {\n %r = freeze i8 poison\n ret i8 %r\n}";
    let (mut program, mut outcome) = (null_mut(), UNTOUCHED);
    unsafe {
        limbwise_program_parse(text.as_ptr(), &mut program);
        limbwise_program_eval(program, null(), 0, &mut outcome, 1);
        limbwise_program_free(program);
    }
    assert_eq!((outcome.kind, outcome.words), (LimbwiseKind::Unspecified, [0; 16]));
}

#[test]
fn a_parse_error_gives_its_line_to_its_own_thread() {
    let mut program = null_mut();
    let text = c"define i8 @f() {\n ret i8 %missing\n}";
    let status = unsafe { limbwise_program_parse(text.as_ptr(), &mut program) };
    assert_eq!((status, program), (LimbwiseStatus::ParseError, null_mut()));
    assert!(last_error().contains("line 2"), "{}", last_error());
    assert_eq!(std::thread::spawn(last_error).join().unwrap(), "");
}

#[test]
fn every_null_pointer_is_an_error() {
    let (op, llvm) = (c"ctpop".as_ptr(), c"llvm".as_ptr());
    let (one, dangling) = (operand(&[1]), LimbwiseOperand { words: null(), word_count: 1 });
    let (mut program, mut widths, mut count, mut outcome) = (null_mut(), null(), 0, UNTOUCHED);
    let is_null = |name: &str, status| {
        assert_eq!((status, last_error()), (NullPointer, format!("`{name}` is null")));
    };
    unsafe {
        limbwise_program_of_op(op, 8, 0, llvm, &mut program);
        is_null("op", limbwise_eval_op(null(), 8, 0, llvm, &one, 1, &mut outcome, 1));
        is_null("dialect", limbwise_program_of_op(op, 8, 0, null(), &mut program));
        is_null("program", limbwise_program_of_op(op, 8, 0, llvm, null_mut()));
        is_null("text", limbwise_program_parse(null(), &mut program));
        is_null("program", limbwise_program_parameter_widths(null(), &mut widths, &mut count));
        is_null("widths", limbwise_program_result_widths(program, null_mut(), &mut count));
        is_null("count", limbwise_program_result_widths(program, &mut widths, null_mut()));
        is_null("program", limbwise_program_eval(null(), &one, 1, &mut outcome, 1));
        is_null("operands", limbwise_program_eval(program, null(), 1, &mut outcome, 1));
        is_null("operands[0].words", limbwise_program_eval(program, &dangling, 1, &mut outcome, 1));
        is_null("outcomes", limbwise_program_eval(program, &one, 1, null_mut(), 1));
        limbwise_program_free(program);
        limbwise_program_free(null_mut());
    }
}
