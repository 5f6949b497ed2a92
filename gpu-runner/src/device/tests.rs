use limbwise_interp::{Batch, Flags, Op, Program, Value, Width};
use limbwise_lower::{Kernel, Lowering, lower};

use super::*;
use crate::{Backend, known_good};

const DEADLINE: Duration = Duration::from_secs(120);

fn vulkan() -> Device {
    let adapters = instance::list(Backend::Vulkan).unwrap();
    Device::open(adapters.first().expect("a Vulkan driver is installed")).unwrap()
}

fn wgsl(text: &str) -> Dispatch {
    Dispatch::new(Code::Wgsl(text.into()), vec![0; 4], vec![7; 4], 1)
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_shader_that_writes_nothing_cannot_pass() {
    let mut device = vulkan();
    let idle = wgsl("@compute @workgroup_size(64) fn main() {}");
    for width in Width::boundaries() {
        let program = Program::of_op(Op::And, Flags::NONE, width, None).unwrap();
        let kernel = lower(&program, Lowering::default()).unwrap();
        let input = kernel.pack(&Batch::of_row(&[Value::zero(width); 2]));
        let (prefill, workgroups) = (kernel.prefill(1), Kernel::workgroups(1));
        let dispatch = Dispatch { input, prefill, workgroups, ..idle.clone() };
        let results = kernel.unpack(&device.run(&dispatch, DEADLINE).unwrap().bytes, 1);
        assert!(
            results.garbled(0, 0).is_some() || !results.values().get(0, 0).is_zero(),
            "{width}"
        );
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_refused_shader_leaves_the_device_usable() {
    let mut device = vulkan();
    let fault = device.run(&wgsl("fn main() { let x = nothing; }"), DEADLINE).unwrap_err();
    assert!(matches!(&fault, Fault::Rejected(why) if why.contains("nothing")), "{fault:?}");
    known_good::check(&mut device, DEADLINE).unwrap();
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_lost_device_is_told_from_a_crash() {
    let mut device = vulkan();
    device.device.destroy();
    let _ = device.device.poll(wgpu::PollType::wait_indefinitely());
    let fault = known_good::check(&mut device, DEADLINE).unwrap_err();
    assert!(matches!(&fault, Fault::Lost(_)), "{fault:?}");
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn too_many_inputs_are_nobodys_bug() {
    let dispatch = Dispatch { workgroups: u32::MAX, ..wgsl("") };
    assert!(matches!(vulkan().run(&dispatch, DEADLINE), Err(Fault::Exhausted(_))));
}

#[test]
fn a_compilers_unexpected_error_is_a_refusal_with_what_was_logged() {
    let unexpected = "Unexpected error variant (driver implementation is at fault)";
    let logged = "Unexpected Vulkan error: ERROR_UNKNOWN";
    assert!(
        matches!(loss(unexpected, false, logged), Fault::Rejected(why) if why.contains(logged))
    );
    assert!(matches!(loss(unexpected, true, logged), Fault::Lost(why) if why.contains(logged)));
    assert!(matches!(loss("Device is lost", false, ""), Fault::Lost(_)));
}

#[test]
fn a_refusal_does_not_name_the_working_folder() {
    let folder = std::env::current_dir().unwrap();
    let refusal = Fault::Rejected(format!("{}/Shader@0x1(3,1): error X3500", folder.display()));
    assert_eq!(explained(refusal, ""), Fault::Rejected("./Shader@0x1(3,1): error X3500".into()));
}
