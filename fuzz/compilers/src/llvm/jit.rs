//! The host's code generator: `lli` compiles the functions, and the harness calls them.

use std::time::Duration;

use limbwise_fuzz::{Answer, Axes, Job};
use limbwise_interp::{Family, Instruction, Op, Program};

use super::tool::{Tool, functions, is_users_text};
use super::{forms, harness};

const LIBC: &str = "declare i64 @read(i32, ptr, i64)\ndeclare i64 @write(i32, ptr, i64)\n";
#[rustfmt::skip]
pub(super) const FORMS: &[(&str, u32)] = &[
    ("plain", 40), ("lanes", 8), ("reduction", 3), ("copies", 1), ("branches", 3), ("loop", 1), ("signext", 3), ("zeroext", 3),
];

pub(super) struct Jit;

impl Tool for Jit {
    fn axes(&self) -> Axes {
        Axes::new(&[("codegen", &[("default", 1), ("optnone", 1)]), forms::AXIS])
    }

    fn forms(&self) -> &'static [(&'static str, u32)] {
        FORMS
    }

    fn is_read_back(&self) -> bool {
        false
    }

    fn can_run(&self, program: &Program, _form: &str, choice: (&str, &str)) -> bool {
        !is_users_text(program) || choice != ("codegen", "optnone")
    }

    fn exclusion(&self, job: Job<'_>) -> Option<String> {
        if is_users_text(job.program) && job.variant.get("codegen") == Some("optnone") {
            return Some("codegen=optnone would change the function's text".to_owned());
        }
        other_meaning(job.program, std::env::consts::ARCH, false)
    }

    fn cost(&self, program: &Program) -> Duration {
        cost(program, usize::BITS)
    }

    fn arguments(&self, _job: Job<'_>, users: &[String]) -> Vec<String> {
        users.to_vec()
    }

    fn module(&self, jobs: &[Job<'_>]) -> String {
        let functions = harness::with_bodies(&with_attributes(&functions(jobs), jobs));
        format!("{functions}\n{}\n{LIBC}", harness::text(jobs))
    }

    fn input(&self, jobs: &[Job<'_>]) -> Vec<u8> {
        harness::input(jobs)
    }

    fn answers(&self, jobs: &[Job<'_>], output: &[u8]) -> Result<Vec<Answer>, Answer> {
        harness::answers(jobs, output)
    }
}

/// Why a function's text may mean something else on this architecture, if it may.
pub(super) fn other_meaning(
    program: &Program,
    architecture: &str,
    replaces_layout: bool,
) -> Option<String> {
    let written = program.written().filter(|_| is_users_text(program))?;
    let triple =
        |line: &str| Some(line.strip_prefix("target triple")?.split('"').nth(1)?.to_owned());
    let is_foreign = |it: String| !it.replace("arm64", "aarch64").starts_with(architecture);
    let text = written.text();
    let passes_vectors = text.lines().any(|line| line.starts_with("define ") && line.contains('<'));
    let has_memory = ["alloca ", "load ", "store "].iter().any(|word| text.contains(word));
    // `llc` puts its own layout in place of the module's.
    let is_layout_replaced = replaces_layout && has_memory && !text.contains("target triple");
    Some(String::from(
        if passes_vectors
            && ["\"target-", "\"min-legal-vector-width"].iter().any(|it| text.contains(it))
        {
            "its processor's features may change how vectors are passed"
        } else if is_layout_replaced {
            "its memory has no `target triple`, and this target's layout may give it another meaning"
        } else if written.assumes_layout {
            "its memory has no `target datalayout`, and the host's may give it another meaning"
        } else if text.lines().find_map(triple).is_some_and(is_foreign) {
            "its `target triple` is not this machine's"
        } else {
            return None;
        },
    ))
}

pub(super) fn cost(program: &Program, register_bits: u32) -> Duration {
    let is_reshaped = program.is_flattened() && !is_users_text(program);
    let each = |instruction: &Instruction| {
        // Narrow lanes share an instruction, but wide ones are compiled one by one.
        let is_shared = is_reshaped && instruction.width().bits() <= 64;
        compile_time(instruction, register_bits) / if is_shared { 4 } else { 1 }
    };
    program.instructions().iter().map(each).sum()
}

/// Fitted to LLVM 22. A `clmul` is unrolled bit by bit, at the next power of two.
fn compile_time(instruction: &Instruction, register_bits: u32) -> Duration {
    let width = instruction.width();
    let limbs = u64::from(width.bits().div_ceil(register_bits));
    Duration::from_micros(match instruction.op().family() {
        _ if instruction.op() == Op::Clmul => {
            2_700 * (width.words() as u64).next_power_of_two().pow(3)
        }
        Family::Multiply => 250 * limbs * limbs,
        Family::Divide => 2_000 * limbs + 200 * limbs * limbs,
        _ => 500 * limbs,
    })
}

/// `lli` takes no notice of `-O0`, but `optnone` has the same effect on one function.
fn with_attributes(functions: &str, jobs: &[Job<'_>]) -> String {
    let mut jobs = jobs.iter();
    let mut is_plain =
        || jobs.next().is_some_and(|job| job.variant.get("codegen") == Some("optnone"));
    let line = |line: &str| match line.strip_suffix(" {") {
        Some(head) if head.starts_with("define ") && is_plain() => {
            format!("{head} noinline optnone {{\n")
        }
        _ => format!("{line}\n"),
    };
    functions.lines().map(line).collect()
}
