//! Blame, limits and passthrough on drivers that need no GPU.
#![cfg(target_os = "linux")]

use std::env;
use std::process::Command;

use crate::common::{Example, LAVAPIPE, gpu};
use limbwise_fuzz::{Answer, Blame, Interpreter, Job, Kind, Layer, Subject, generate_inputs};
use limbwise_gpu::Gpu;
use limbwise_interp::{Flags, Op, Program, Width};

const SWIFTSHADER_ICD: &str = "/usr/lib/chromium/vk_swiftshader_icd.json";

fn agrees(subject: &mut dyn Subject, job: Job<'_>) -> bool {
    match [subject.run(job), Interpreter.run(job)] {
        [Ok(Answer::Results(actual)), Ok(Answer::Results(expected))] => {
            (0..job.inputs.rows()).all(|row| {
                let whole = actual.garbled(row, 0).is_none();
                whole && actual.values().get(row, 0) == expected.values().get(row, 0)
            })
        }
        answers => panic!("{answers:?}"),
    }
}

fn blame(gpu: &mut Gpu, job: Job<'_>) -> Blame {
    let answer = gpu.run(job).unwrap();
    let blame = gpu.explain(job, &answer).unwrap();
    println!("{}", blame.evidence.join("\n"));
    blame
}

/// The Vulkan loader reads its drivers from the environment, so the test starts itself again.
/// Gives false in the outer process, once the inner one has passed.
fn is_run_with(drivers: &str, test: &str) -> bool {
    if env::var("VK_ICD_FILENAMES").is_ok_and(|current| current == drivers) {
        return true;
    }
    let mut again = Command::new(env::current_exe().unwrap());
    again
        .args(["--ignored", "--exact", &format!("drivers::{test}")])
        .env("VK_ICD_FILENAMES", drivers);
    let printed = String::from_utf8(again.output().unwrap().stdout).unwrap();
    assert!(printed.contains("ok. 1 passed"), "{printed}");
    false
}

fn assert_every_carry_agrees(mut gpu: Gpu, limbs: &[&str]) {
    for op in [Op::Add, Op::Sub, Op::Mul] {
        let program = &Program::of_op(op, Flags::NONE, Width::new(160).unwrap(), None).unwrap();
        let inputs = &generate_inputs(program, 256, 1);
        for carry in ["compare", "majority", "native", "native-lanes"] {
            for limb in limbs {
                let variant = &format!("emit=spirv,carry={carry},limb={limb}").parse().unwrap();
                assert!(agrees(&mut gpu, Job::new(program, inputs, variant)), "{op:?} {variant}");
            }
        }
    }
}

#[test]
#[ignore = "needs Mesa's Vulkan drivers"]
fn lavapipe_agrees_with_every_carry_passed_through() {
    assert_every_carry_agrees(gpu(LAVAPIPE), &["u32", "u64"]);
}

#[test]
#[ignore = "needs SwiftShader, from Debian's chromium"]
fn swiftshader_agrees_with_every_carry_passed_through() {
    if is_run_with(SWIFTSHADER_ICD, "swiftshader_agrees_with_every_carry_passed_through") {
        assert_every_carry_agrees(gpu("vulkan:SwiftShader"), &["u32"]);
    }
}

#[test]
#[ignore = "needs Mesa's Vulkan and EGL drivers"]
fn an_unguarded_division_in_glsl_is_nagas_fault() {
    let (mut gl, example) = (gpu("gl:llvmpipe"), Example::division_by_zero("guards=wgsl"));
    assert!(!agrees(&mut gl, example.job()));
    assert_eq!(blame(&mut gl, example.job()).layer, Layer::Translator);
}

#[test]
#[ignore = "needs Mesa 22.3.6's Vulkan drivers"]
fn mesa_22_is_blamed_for_a_wrong_value_that_both_writers_show() {
    let program = "define i64 @f(i64 %count, i32 %a, i64 %b) {
          %short = call i64 @llvm.umin.i64(i64 %count, i64 63)
          %wide = sext i32 %a to i64
          %shifted = call i64 @llvm.sshl.sat.i64(i64 %wide, i64 %short)
          %divisor = call i64 @llvm.umax.i64(i64 %shifted, i64 1)
          %rest = urem i64 %b, %divisor
          ret i64 %rest
        }";
    let mut lavapipe = gpu(LAVAPIPE);
    for lowering in ["limb=u64,emit=wgsl", "limb=u64,emit=spirv"] {
        let example = Example::new(program, &[&[63, 0x8000_0000, u64::MAX]], lowering);
        assert!(!agrees(&mut lavapipe, example.job()), "{lowering}");
        assert_eq!(blame(&mut lavapipe, example.job()).layer, Layer::Driver, "{lowering}");
    }
}

#[test]
#[ignore = "needs Mesa 22.3.6's Vulkan drivers"]
fn mesa_22_leaves_long_loops() {
    let limits = gpu(LAVAPIPE).probe_limits().unwrap();
    assert!(matches!(&limits[..], [limit] if limit.contains("after about 6553")), "{limits:?}");
}

#[test]
#[ignore = "needs SwiftShader, from Debian's chromium"]
fn swiftshader_finishes_long_loops() {
    if is_run_with(SWIFTSHADER_ICD, "swiftshader_finishes_long_loops") {
        assert_eq!(gpu("vulkan:SwiftShader").probe_limits().unwrap(), [""; 0]);
    }
}

/// The failures are made up, so the experiments contradict them or say nothing.
#[test]
#[ignore = "needs Mesa's Vulkan drivers"]
fn a_failure_that_nothing_confirms_is_blamed_on_nobody() {
    let mut lavapipe = gpu(LAVAPIPE);
    let example = Example::division_by_zero("emit=wgsl");
    for kind in [Kind::Crash, Kind::Hang, Kind::Rejected] {
        let blame = lavapipe.explain(example.job(), &Answer::Failed(kind, "?".into())).unwrap();
        assert_eq!(blame.layer, Layer::Unknown, "{blame:?}");
    }
    let panic = Answer::Failed(Kind::Crash, "naga-31.0.1 panicked at src/lib.rs:1: oh".into());
    assert_eq!(lavapipe.explain(example.job(), &panic).unwrap().layer, Layer::Translator);
}

#[test]
#[ignore = "needs Mesa's Vulkan drivers, spirv-val, and SwiftShader from Debian's chromium"]
fn swiftshader_is_a_witness_against_a_crash_in_lavapipe() {
    let drivers =
        format!("/usr/share/vulkan/icd.d/lvp_icd.{}.json:{SWIFTSHADER_ICD}", env::consts::ARCH);
    if is_run_with(&drivers, "swiftshader_is_a_witness_against_a_crash_in_lavapipe") {
        let example = Example::division_by_zero("emit=spirv");
        let layer = |message: &str| {
            let crash = Answer::Failed(Kind::Crash, message.into());
            gpu(LAVAPIPE).explain(example.job(), &crash).unwrap().layer
        };
        assert_eq!(layer("the device was lost"), Layer::Driver);
        assert_eq!(layer("wgpu-core-31.0.1 panicked at src/lib.rs:1: oh"), Layer::Unknown);
    }
}
