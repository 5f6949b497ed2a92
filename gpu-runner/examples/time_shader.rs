//! Times a SPIR-V or WGSL compute shader on a Vulkan adapter, for the benchmarks:
//!
//! ```text
//! time_shader ADAPTER_INDEX SHADER WORKGROUPS INPUT OUTPUT
//! ```
//!
//! The file INPUT is binding 0. Binding 1 has the same size, and is saved as OUTPUT. It prints the
//! seconds of the fastest dispatch, without compiling and copying.

use std::error::Error;
use std::time::{Duration, Instant};
use std::{env, fs};

use pollster::block_on;
use wgpu::util::DeviceExt;
use wgpu::{BufferUsages, CommandEncoder, Device, Queue};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Some drivers only compile during the first.
const DISPATCHES: usize = 4;

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [adapter, shader, workgroups, input, output] = &arguments[..] else {
        return Err("usage: time_shader ADAPTER_INDEX SHADER WORKGROUPS INPUT OUTPUT".into());
    };
    let (device, queue) = open(adapter.parse()?)?;
    let module = if shader.ends_with(".wgsl") {
        let source = wgpu::ShaderSource::Wgsl(fs::read_to_string(shader)?.into());
        device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
    } else {
        pass_through(&device, &fs::read(shader)?)
    };
    let pipeline = compile(&device, module);
    let input = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents: &fs::read(input)?,
        usage: BufferUsages::STORAGE,
    });
    let results = buffer(&device, input.size(), BufferUsages::STORAGE | BufferUsages::COPY_SRC);
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[
            wgpu::BindGroupEntry { binding: 0, resource: input.as_entire_binding() },
            wgpu::BindGroupEntry { binding: 1, resource: results.as_entire_binding() },
        ],
    });

    let mut fastest = Duration::MAX;
    for _ in 0..DISPATCHES {
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(workgroups.parse()?, 1, 1);
        drop(pass);
        fastest = fastest.min(execute(&device, &queue, encoder)?);
    }
    fs::write(output, read(&device, &queue, &results)?)?;
    println!("{}", fastest.as_secs_f64());
    Ok(())
}

/// The index is that of `limbwise devices`.
fn open(index: usize) -> Result<(Device, Queue)> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.backends = wgpu::Backends::VULKAN;
    descriptor.flags = wgpu::InstanceFlags::ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER;
    let instance = wgpu::Instance::new(descriptor);
    let adapters = block_on(instance.enumerate_adapters(wgpu::Backends::VULKAN));
    let adapter = adapters.get(index).ok_or("there is no such Vulkan adapter")?;
    Ok(block_on(adapter.request_device(&wgpu::DeviceDescriptor {
        required_features: wgpu::Features::PASSTHROUGH_SHADERS,
        required_limits: adapter.limits(),
        ..Default::default()
    }))?)
}

fn pass_through(device: &Device, spirv: &[u8]) -> wgpu::ShaderModule {
    let entry_point =
        wgpu::PassthroughShaderEntryPoint { name: "main".into(), workgroup_size: (64, 1, 1) };
    let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
        entry_points: vec![entry_point].into(),
        spirv: Some(wgpu::util::make_spirv_raw(spirv)),
        ..Default::default()
    };
    // SAFETY: the benchmark gives a module from glslang that has the two bindings below.
    #[allow(unsafe_code)]
    unsafe {
        device.create_shader_module_passthrough(descriptor)
    }
}

fn compile(device: &Device, module: wgpu::ShaderModule) -> wgpu::ComputePipeline {
    let entries = [0, 1].map(|binding| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Storage { read_only: binding == 0 },
            has_dynamic_offset: false,
            min_binding_size: None,
        },
        count: None,
    });
    let bindings = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &entries,
    });
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        bind_group_layouts: &[Some(&bindings)],
        ..Default::default()
    });
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: Some(&layout),
        module: &module,
        entry_point: Some("main"),
        compilation_options: Default::default(),
        cache: None,
    })
}

fn buffer(device: &Device, size: u64, usage: BufferUsages) -> wgpu::Buffer {
    let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
    device.create_buffer(&descriptor)
}

/// Gives the time from submission until the device is idle.
fn execute(device: &Device, queue: &Queue, encoder: CommandEncoder) -> Result<Duration> {
    let commands = encoder.finish();
    let start = Instant::now();
    queue.submit([commands]);
    device.poll(wgpu::PollType::wait_indefinitely())?;
    Ok(start.elapsed())
}

fn read(device: &Device, queue: &Queue, source: &wgpu::Buffer) -> Result<Vec<u8>> {
    let readback = buffer(device, source.size(), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
    let mut encoder = device.create_command_encoder(&Default::default());
    encoder.copy_buffer_to_buffer(source, 0, &readback, 0, source.size());
    // A failure shows when the range is asked for.
    encoder.map_buffer_on_submit(&readback, wgpu::MapMode::Read, .., drop);
    execute(device, queue, encoder)?;
    Ok(readback.get_mapped_range(..)?.to_vec())
}
