//! Making, querying and evaluating programs.

use std::ffi::c_char;

use limbwise_interp::{Dialect, Op, Program, Width};

use crate::pointers::{array, non_null, string};
use crate::status::{Failure, LimbwiseStatus, guard};
use crate::values::{LimbwiseOperand, LimbwiseOutcome};

/// A function that is ready to evaluate.
pub struct LimbwiseProgram {
    program: Program,
    parameter_widths: Vec<u32>,
    result_widths: Vec<u32>,
}

/// Evaluates one op: `limbwise_program_of_op`, then `limbwise_program_eval`.
///
/// # Safety
/// As for those two functions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn limbwise_eval_op(
    op: *const c_char,
    width: u32,
    target_width: u32,
    dialect: *const c_char,
    operands: *const LimbwiseOperand,
    operand_count: usize,
    outcomes: *mut LimbwiseOutcome,
    outcome_count: usize,
) -> LimbwiseStatus {
    guard(|| unsafe {
        let program = of_op(string(op, "op")?, width, target_width, string(dialect, "dialect")?)?;
        eval(&program, operands, operand_count, outcomes, outcome_count)
    })
}

/// Makes the program that applies one op. Free it with `limbwise_program_free`.
///
/// `op` is a name with any flags after dots, such as "udiv", "icmp.slt" or "add.nsw". `width` is
/// that of its operands, from 1 to 1024. `target_width` is the result's width for a cast, "scmp" or
/// "ucmp", and 0 for every other op. `dialect` is "llvm", "spirv", "smtlib", "wgsl" or "wasm".
///
/// # Safety
/// `op` and `dialect` are strings, and `program` can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn limbwise_program_of_op(
    op: *const c_char,
    width: u32,
    target_width: u32,
    dialect: *const c_char,
    program: *mut *mut LimbwiseProgram,
) -> LimbwiseStatus {
    guard(|| unsafe {
        let made = of_op(string(op, "op")?, width, target_width, string(dialect, "dialect")?)?;
        hand_over(made, program)
    })
}

/// Reads one function in LLVM's textual IR, under the rules of its `; dialect:` line if it has one.
/// Free it with `limbwise_program_free`.
///
/// # Safety
/// `text` is a string, and `program` can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn limbwise_program_parse(
    text: *const c_char,
    program: *mut *mut LimbwiseProgram,
) -> LimbwiseStatus {
    guard(|| unsafe { hand_over(string(text, "text")?.parse()?, program) })
}

/// Gives the widths of the parameters, in an array that lasts as long as the program.
///
/// # Safety
/// `program` has not been freed, and `widths` and `count` can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn limbwise_program_parameter_widths(
    program: *const LimbwiseProgram,
    widths: *mut *const u32,
    count: *mut usize,
) -> LimbwiseStatus {
    guard(|| unsafe {
        lend(&non_null(program, "program")?.as_ref().parameter_widths, widths, count)
    })
}

/// Gives the widths of the results, in an array that lasts as long as the program.
///
/// # Safety
/// `program` has not been freed, and `widths` and `count` can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn limbwise_program_result_widths(
    program: *const LimbwiseProgram,
    widths: *mut *const u32,
    count: *mut usize,
) -> LimbwiseStatus {
    guard(|| unsafe { lend(&non_null(program, "program")?.as_ref().result_widths, widths, count) })
}

/// Evaluates one input. The counts must equal the numbers of parameters and of results.
/// `operands` may be null if there are none.
///
/// # Safety
/// `program` has not been freed, and every array is as long as its count says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn limbwise_program_eval(
    program: *const LimbwiseProgram,
    operands: *const LimbwiseOperand,
    operand_count: usize,
    outcomes: *mut LimbwiseOutcome,
    outcome_count: usize,
) -> LimbwiseStatus {
    guard(|| unsafe {
        let program = &non_null(program, "program")?.as_ref().program;
        eval(program, operands, operand_count, outcomes, outcome_count)
    })
}

/// Frees a program. Like `free`, it ignores a null pointer.
///
/// # Safety
/// `program` came from this library, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn limbwise_program_free(program: *mut LimbwiseProgram) {
    if !program.is_null() {
        drop(unsafe { Box::from_raw(program) });
    }
}

fn of_op(op: &str, width: u32, target_width: u32, dialect: &str) -> Result<Program, Failure> {
    let (op, flags) = Op::parse_with_flags(op)?;
    let target = (target_width != 0).then(|| Width::new(target_width)).transpose()?;
    let program = Program::of_op(op, flags, Width::new(width)?, target)?;
    Ok(dialect.parse::<Dialect>()?.rewrite(&program)?)
}

unsafe fn hand_over(program: Program, to: *mut *mut LimbwiseProgram) -> Result<(), Failure> {
    let to = non_null(to, "program")?;
    let program = LimbwiseProgram {
        parameter_widths: program.parameter_widths().map(Width::bits).collect(),
        result_widths: program.result_widths().map(Width::bits).collect(),
        program,
    };
    unsafe { to.write(Box::into_raw(Box::new(program))) };
    Ok(())
}

unsafe fn lend(list: &[u32], widths: *mut *const u32, count: *mut usize) -> Result<(), Failure> {
    let (widths, count) = (non_null(widths, "widths")?, non_null(count, "count")?);
    unsafe {
        widths.write(list.as_ptr());
        count.write(list.len());
    }
    Ok(())
}

unsafe fn eval(
    program: &Program,
    operands: *const LimbwiseOperand,
    operand_count: usize,
    outcomes: *mut LimbwiseOutcome,
    outcome_count: usize,
) -> Result<(), Failure> {
    check_count("operand_count", operand_count, program.parameters().len())?;
    check_count("outcome_count", outcome_count, program.results().len())?;
    let outcomes = non_null(outcomes, "outcomes")?;
    let operands = unsafe { array(operands, operand_count, "operands") }?;
    // Everything is read before anything is written: an operand may point into `outcomes`.
    let arguments = (operands.iter().zip(program.parameter_widths()).enumerate())
        .map(|(index, (operand, width))| unsafe { operand.read(width, index) })
        .collect::<Result<Vec<_>, _>>()?;
    let results = program.eval(&arguments)?;
    for (index, (outcome, width)) in results.iter().zip(program.result_widths()).enumerate() {
        unsafe { outcomes.add(index).write(LimbwiseOutcome::new(outcome, width)) };
    }
    Ok(())
}

fn check_count(name: &str, given: usize, wanted: usize) -> Result<(), Failure> {
    if given == wanted {
        return Ok(());
    }
    let message = format!("`{name}` must be {wanted}, not {given}");
    Err(Failure(LimbwiseStatus::InvalidArgument, message))
}
