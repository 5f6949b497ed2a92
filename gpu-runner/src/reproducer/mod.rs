//! The files with which a driver's developer can see a failure without Limbwise.

mod page;
mod project;

use limbwise_fuzz::{Attachment, Identity, Job};
use limbwise_interp::{Batch, Value};
use limbwise_lower::{Kernel, Language, Shader, Shrunk, translate};

use crate::Backend;

const BUFFERS: &str = "\
input.bin
    The read-only storage buffer at set 0, binding 0. Invocation x reads row x.
expected.bin
    What the storage buffer at binding 1 must hold afterwards. Invocation x writes row x.
expected-mask.bin
    A byte for each of expected.bin: 0xff where it must match, and 0 where the result is undefined.
";
const PROJECT: &str = "\
repro/
    A Cargo project that needs only wgpu. `cargo run` there prints expected against actual.
";
const PAGE: &str = "\
repro.html
    Open it in the browser to see expected against actual. It needs no server.
";

/// A job's rows, without those that only fill the last workgroup.
pub(crate) struct Buffers {
    pub element_size: usize,
    pub inputs: Vec<Vec<u64>>,
    pub expected: Vec<Vec<Option<u64>>>,
}

/// The files that show `job` on this adapter without Limbwise: the shader, its buffers and a Cargo
/// project. It needs no device, and the identity's strings may be anyone's.
///
/// There are none if the identity names no [`Backend`], or the job cannot be lowered.
pub fn reproducer(identity: &Identity, job: Job<'_>) -> Vec<Attachment> {
    Kernel::of_job(job).map(|kernel| attachments(identity, job, &kernel)).unwrap_or_default()
}

pub(crate) fn attachments(identity: &Identity, job: Job<'_>, kernel: &Kernel) -> Vec<Attachment> {
    files(identity, kernel, job.inputs, kernel.expected(job))
}

pub(crate) fn of_shrunk(
    identity: &Identity,
    Shrunk { kernel, inputs, expected, .. }: &Shrunk,
) -> Vec<Attachment> {
    let row = |row| expected.values().row(row).iter().map(Value::to_u64).collect();
    files(identity, kernel, inputs, Some((0..inputs.rows()).map(row).collect()))
}

fn files(
    identity: &Identity,
    kernel: &Kernel,
    inputs: &Batch,
    expected: Option<Vec<Vec<Option<u64>>>>,
) -> Vec<Attachment> {
    let Some(&backend) =
        Backend::ALL.iter().chain(&[Backend::Browser]).find(|it| it.name() == identity.backend)
    else {
        return Vec::new();
    };
    let mut files = kernel.attachments();
    let Some(expected) = expected else { return files };
    let mut attach = |path: &str, contents| files.push(Attachment::new(path, contents));
    let shader = crate::optimise::shader(kernel)
        .ok()
        .and_then(Result::ok)
        .unwrap_or_else(|| kernel.shader());
    if kernel.lowering().is_optimised() {
        attach("unoptimised.spv", kernel.shader().into_bytes());
    }
    let guide = match &shader {
        Shader::Spirv(_) => {
            attach("shader.spv", shader.clone().into_bytes());
            "shader.spv\n    The exact SPIR-V that the driver was given.\n\
             shader.wgsl\n    The same code in a form to read. It is not what ran.\n"
                .to_owned()
        }
        Shader::Wgsl(_) if backend == Backend::Browser => {
            "shader.wgsl\n    The exact WGSL that the browser was given.\n".to_owned()
        }
        Shader::Wgsl(text) => {
            let heading = "shader.wgsl\n    The exact WGSL that wgpu was given.\n".to_owned();
            heading + &translations(text, backend, &mut attach)
        }
        _ => unreachable!("the shader's language is newer than this runner"),
    };

    let (element_size, inputs) = (kernel.element_size(), kernel.input_rows(inputs));
    let buffers = Buffers { element_size, inputs, expected };
    files.extend(buffers.attachments(identity, &shader, guide));
    files
}

/// Attaches what naga makes of the WGSL, and describes it.
fn translations(wgsl: &str, backend: Backend, attach: &mut impl FnMut(&str, Vec<u8>)) -> String {
    let mut languages = vec![backend.language(), Language::Spirv];
    languages.dedup();
    let describe = |language| {
        let (path, differences) = file_of(language);
        let text = match translate(wgsl, language) {
            Err(error) => format!("Absent, because {error}"),
            Ok(contents) => {
                attach(path, contents);
                if language == backend.language() {
                    format!(
                        "naga's {language}, made again with wgpu's options, since wgpu does not \
                         hand out what it gives the driver.\nIt can differ from that in \
                         {differences}."
                    )
                } else {
                    format!("naga's {language}, for comparison. This driver was not given it.")
                }
            }
        };
        format!("{path}\n    {}\n", text.trim_end().replace('\n', "\n    "))
    };
    languages.into_iter().map(describe).collect()
}

/// The file's name, and the options for it that wgpu takes from the device.
fn file_of(language: Language) -> (&'static str, &'static str) {
    match language {
        Language::Spirv => (
            "shader.spv",
            "the SPIR-V version (1.0 here; wgpu takes the device's newest), and in that wgpu \
             clamps buffer indices on a device without robustBufferAccess2",
        ),
        Language::Glsl => ("shader.comp", "the GLSL version (450 here; wgpu takes the driver's)"),
        Language::Hlsl => ("shader.hlsl", "the shader model and the registers"),
        Language::Msl => ("shader.metal", "the language's version and the buffers' slots"),
        _ => ("shader.txt", "the options that depend on the device"),
    }
}

impl Buffers {
    /// The buffers, the project, and `files.txt`, which `guide` opens.
    pub fn attachments(&self, on: &Identity, shader: &Shader, guide: String) -> Vec<Attachment> {
        let mut files = vec![
            Attachment::new("input.bin", self.input()),
            Attachment::new("expected.bin", self.bytes(&self.expected, |limb| limb.unwrap_or(0))),
            Attachment::new(
                "expected-mask.bin",
                self.bytes(&self.expected, |limb| limb.map_or(0, |_| u64::MAX)),
            ),
        ];
        let runner =
            if let (Shader::Wgsl(code), true) = (shader, on.backend == Backend::Browser.name()) {
                files.push(Attachment::new("repro.html", page::html(code, self)));
                PAGE
            } else {
                files.push(Attachment::new("repro/Cargo.toml", project::manifest()));
                files.push(Attachment::new("repro/src/main.rs", project::source(on, shader, self)));
                PROJECT
            };
        files.push(Attachment::new("files.txt", guide + BUFFERS + runner + &self.describe()));
        files
    }

    pub fn input(&self) -> Vec<u8> {
        let mut bytes = self.bytes(&self.inputs, |limb| limb);
        // A binding may not be empty.
        bytes.resize(bytes.len().max(self.element_size), 0);
        bytes
    }

    /// A buffer of these rows. The last is repeated to fill its workgroup.
    pub fn bytes<T: Copy>(&self, rows: &[Vec<T>], element: impl Fn(T) -> u64) -> Vec<u8> {
        let padded = rows.iter().chain(rows.last().into_iter().cycle());
        let bytes = |limb: &T| element(*limb).to_le_bytes().into_iter().take(self.element_size);
        padded.take(rows.len().next_multiple_of(64)).flatten().flat_map(bytes).collect()
    }

    fn describe(&self) -> String {
        let rows = self.expected.len();
        format!(
            "\nEntry point: main\nWorkgroups: {} by 1 by 1, of 64 invocations\n\
             Rows: {rows}, and the last is repeated to fill its workgroup\n\
             Elements: little-endian u{}, one per limb, the lowest limb first\n\
             Elements per row: {} in, {} out\n",
            Kernel::workgroups(rows),
            self.element_size * 8,
            self.inputs.first().map_or(0, Vec::len),
            self.expected.first().map_or(0, Vec::len),
        )
    }
}

#[test]
fn a_reproducer_needs_no_device_but_a_back_end_and_a_lowering() {
    use limbwise_interp::{Flags, Op, Program, Width};
    let width = Width::new(96).unwrap();
    let program = &Program::of_op(Op::Add, Flags::NONE, width, None).unwrap();
    let inputs = &Batch::of_row(&[Value::all_ones(width); 2]);
    let paths = |backend, variant: &str| {
        let variant = variant.parse().unwrap();
        let job = Job::new(program, inputs, &variant);
        let files = reproducer(&Identity::new(backend, "Any card", ""), job);
        Vec::from_iter(files.into_iter().map(|file| file.path))
    };
    for path in ["shader.wgsl", "shader.metal", "input.bin", "repro/src/main.rs"] {
        assert!(paths("metal", "limb=u32").contains(&path.to_owned()), "{path}");
    }
    assert!(paths("cuda", "limb=u32").is_empty() && paths("metal", "limb=u7").is_empty());
}
