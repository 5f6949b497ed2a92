//! Runs a shader on byte buffers through wgpu.

use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use pollster::block_on;
use wgpu::util::DeviceExt;
use wgpu::{BufferUsages, ErrorFilter};

use crate::dispatch::{Code, Dispatch, Fault, Link, Output};
use crate::{Adapter, driver_log, instance, panics};

const ENTRY_POINT: &str = "main";

/// GL ends any one wait after about two seconds, so waits are short and repeated.
const WAIT: Duration = Duration::from_secs(1);

const KEPT_PIPELINES: usize = 64;

pub(crate) struct Device {
    adapter: Adapter,
    device: wgpu::Device,
    queue: wgpu::Queue,
    bindings: wgpu::BindGroupLayout,
    layout: wgpu::PipelineLayout,
    /// Why the device was lost. That never shows in an error scope.
    lost: Arc<OnceLock<String>>,
    /// The most recently used last.
    pipelines: Vec<(Code, wgpu::ComputePipeline)>,
}

impl Device {
    pub fn open(adapter: &Adapter) -> Result<Self, Fault> {
        panics::catch(|| Self::request(adapter, &instance::find(adapter)?))
    }

    fn request(listed: &Adapter, adapter: &wgpu::Adapter) -> Result<Self, Fault> {
        listed.check_gl_version().map_err(Fault::Unusable)?;
        let abilities = adapter.get_downlevel_capabilities().flags;
        if !abilities.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS) {
            return Err(Fault::Unusable("it has no compute shaders".into()));
        }
        let descriptor = wgpu::DeviceDescriptor {
            required_features: instance::features(adapter),
            required_limits: adapter.limits(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = block_on(adapter.request_device(&descriptor))
            .map_err(|error| Fault::Unusable(error.to_string()))?;
        let lost = Arc::new(OnceLock::new());
        let report = Arc::clone(&lost);
        device.set_device_lost_callback(move |_, reason| _ = report.set(reason));

        // Passthrough shaders are not inspected, so the layout cannot be derived from them.
        let bindings = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &[storage_binding(0, true), storage_binding(1, false)],
        });
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&bindings)],
            immediate_size: 0,
        });
        Ok(Self {
            adapter: listed.clone(),
            device,
            queue,
            bindings,
            layout,
            lost,
            pipelines: Vec::new(),
        })
    }

    fn check_limits(&self, dispatch: &Dispatch) -> Result<(), Fault> {
        let limits = self.device.limits();
        let bytes = dispatch.input.len().max(dispatch.prefill.len()) as u64;
        if bytes > limits.max_storage_buffer_binding_size.min(limits.max_buffer_size)
            || dispatch.workgroups > limits.max_compute_workgroups_per_dimension
        {
            return Err(Fault::Exhausted("more inputs than the adapter's limits allow".into()));
        }
        Ok(())
    }

    /// Does `work`, and gives its value and any error that wgpu reports meanwhile to `fault`.
    fn scoped<T>(
        &self,
        work: impl FnOnce() -> T,
        fault: fn(T, String) -> Fault,
    ) -> Result<T, Fault> {
        let [validation, internal, memory] =
            [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory]
                .map(|filter| self.device.push_error_scope(filter));
        let value = work();
        match [memory, internal, validation].map(|scope| block_on(scope.pop())) {
            [Some(_), ..] => Err(Fault::out_of_memory()),
            [_, Some(error), _] | [.., Some(error)] => Err(fault(value, causes(&error))),
            [None, None, None] => Ok(value),
        }
    }

    fn module(&self, code: &Code) -> wgpu::ShaderModule {
        match code {
            Code::Wgsl(text) => self.device.create_shader_module(wgpu::ShaderModuleDescriptor {
                label: None,
                source: wgpu::ShaderSource::Wgsl(text.into()),
            }),
            Code::Spirv(words) => {
                let entry_point = wgpu::PassthroughShaderEntryPoint {
                    name: ENTRY_POINT.into(),
                    workgroup_size: (64, 1, 1),
                };
                let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
                    entry_points: vec![entry_point].into(),
                    spirv: Some(words.into()),
                    ..Default::default()
                };
                // SAFETY: the lowering's modules are valid and have the two bindings of
                // `self.layout`. Anyone else's only get here in a worker, which they may crash.
                #[allow(unsafe_code)]
                unsafe {
                    self.device.create_shader_module_passthrough(descriptor)
                }
            }
        }
    }

    fn compile(&self, code: &Code) -> Result<wgpu::ComputePipeline, Fault> {
        let module = self.scoped(|| self.module(code), module_refusal)?;
        let descriptor = wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&self.layout),
            module: &module,
            entry_point: Some(ENTRY_POINT),
            compilation_options: Default::default(),
            cache: None,
        };
        self.scoped(
            || self.device.create_compute_pipeline(&descriptor),
            |_, error| Fault::Rejected(format!("the pipeline was refused: {error}")),
        )
    }

    /// Starts the shader, and gives the buffer into which its output will be copied.
    fn submit(&self, pipeline: &wgpu::ComputePipeline, dispatch: &Dispatch) -> wgpu::Buffer {
        let buffer = |contents, usage| {
            let descriptor = wgpu::util::BufferInitDescriptor { label: None, contents, usage };
            self.device.create_buffer_init(&descriptor)
        };
        let input = buffer(&dispatch.input, BufferUsages::STORAGE);
        let output = buffer(&dispatch.prefill, BufferUsages::STORAGE | BufferUsages::COPY_SRC);
        // Pre-filled as well, or a copy that never happened would read as zeros.
        let readback = buffer(&dispatch.prefill, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.bindings,
            entries: &[
                wgpu::BindGroupEntry { binding: 0, resource: input.as_entire_binding() },
                wgpu::BindGroupEntry { binding: 1, resource: output.as_entire_binding() },
            ],
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(dispatch.workgroups, 1, 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(&output, 0, &readback, 0, output.size());
        self.queue.submit([encoder.finish()]);
        readback
    }

    fn read(&self, buffer: &wgpu::Buffer, deadline: Duration) -> Result<Vec<u8>, Fault> {
        let unreadable = |error: &dyn std::error::Error| {
            Fault::Crash(format!("the output could not be read: {error}"))
        };
        let (sender, mapped) = mpsc::channel();
        buffer.map_async(wgpu::MapMode::Read, .., move |result| _ = sender.send(result));
        let start = Instant::now();
        while self.lost.get().is_none() && start.elapsed() < deadline {
            let wait = wgpu::PollType::Wait { submission_index: None, timeout: Some(WAIT) };
            match self.device.poll(wait) {
                Ok(_) | Err(wgpu::PollError::Timeout) => {}
                Err(error) => return Err(unreadable(&error)),
            }
            if let Ok(result) = mapped.try_recv() {
                result.map_err(|error| unreadable(&error))?;
                let view = buffer.get_mapped_range(..).map_err(|error| unreadable(&error))?;
                return Ok(view.to_vec());
            }
        }
        Err(Fault::Hang("the shader did not finish before the deadline".into()))
    }
}

impl Link for Device {
    /// The deadline covers the shader's run only: nothing in this process can end a compilation.
    fn run(&mut self, dispatch: &Dispatch, deadline: Duration) -> Result<Output, Fault> {
        driver_log::take();
        let mut is_compiled = false;
        let output = panics::catch(|| {
            self.check_limits(dispatch)?;
            let kept = self.pipelines.extract_if(.., |it| it.0 == dispatch.code).last();
            let pipeline = match kept.filter(|_| dispatch.may_reuse) {
                Some((_, pipeline)) => pipeline,
                None => self.compile(&dispatch.code)?,
            };
            is_compiled = self.lost.get().is_none();
            let start = Instant::now();
            let readback = self
                .scoped(|| self.submit(&pipeline, dispatch), |_, error| Fault::Unusable(error))?;
            let bytes = self.read(&readback, deadline)?;
            // A campaign takes a user's functions in turn. Any other shader is kept for its own later rows.
            let kept = if dispatch.may_reuse { KEPT_PIPELINES } else { 0 };
            self.pipelines.drain(..self.pipelines.len().saturating_sub(kept));
            self.pipelines.push((dispatch.code.clone(), pipeline));
            Ok(Output { bytes, time: start.elapsed() })
        });
        let fault = match self.lost.get() {
            Some(reason) => loss(reason, is_compiled, &driver_log::take()),
            None => return output.map_err(|fault| explained(fault, &driver_log::take())),
        };
        if matches!(fault, Fault::Rejected(_)) {
            *self = Self::open(&self.adapter)?;
        }
        Err(fault)
    }
}

/// wgpu also gives a device up when the driver runs out of memory, or its compiler returns an error
/// that wgpu does not expect. Only the log says which error that was.
fn loss(reason: &str, is_compiled: bool, log: &str) -> Fault {
    if reason.to_lowercase().contains("out of memory") {
        Fault::out_of_memory()
    } else if !is_compiled && reason.contains("Unexpected error variant") {
        Fault::Rejected(format!("the driver's compiler refused the shader: {log}"))
    } else {
        Fault::Lost(format!("{reason}\n{log}").trim_end().to_owned())
    }
}

/// Adds the log to a refusal. FXC names a shader after the working folder, which is the user's own.
fn explained(fault: Fault, log: &str) -> Fault {
    let Fault::Rejected(message) = fault else { return fault };
    let message = format!("{message}\n{log}").trim_end().to_owned();
    let folder = std::env::current_dir().ok().filter(|folder| folder.parent().is_some());
    Fault::Rejected(
        folder.map_or(message.clone(), |it| message.replace(&*it.to_string_lossy(), ".")),
    )
}

/// wgpu's own text opens with lines that are the same for every error.
fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    let causes: Vec<_> = causes.map(ToString::to_string).collect();
    if causes.is_empty() { error.to_string() } else { causes.join(": ") }
}

/// naga's diagnostics are kept with the module, and are missing from the error.
fn module_refusal(module: wgpu::ShaderModule, error: String) -> Fault {
    let messages = block_on(module.get_compilation_info()).messages;
    let messages: Vec<_> = messages.iter().map(|message| message.message.trim()).collect();
    let cause = if messages.is_empty() { error } else { messages.join("\n") };
    Fault::Rejected(format!("the shader module was refused: {cause}"))
}

fn storage_binding(binding: u32, read_only: bool) -> wgpu::BindGroupLayoutEntry {
    wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Storage { read_only },
            has_dynamic_offset: false,
            min_binding_size: None,
        },
        count: None,
    }
}

#[cfg(test)]
mod tests;
