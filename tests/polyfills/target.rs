//! Where a library is compiled and run, and the comparison with the interpreter.

use std::fs;
use std::process::Command;
use std::time::Duration;

use limbwise_fuzz::{Answer, Identity, Job, Subject, SubjectError, Variant};
use limbwise_gpu::{Adapter, Compiled, Compiler, Foreign, Runner, Selector, WorkerCommand};
use limbwise_interp::{Batch, Builder, Program, Value, Width};
use limbwise_lower::Shader;

use super::caller::Caller;
use super::library::{Language, Library, ROWS, succeed};

/// The usual deadline follows the size of the text, which says little before calls are inlined.
const DEADLINE: Duration = Duration::from_secs(180);

pub enum Target {
    Device(Runner, Box<Adapter>),
    /// rustc or g++.
    Host,
}

impl Target {
    pub fn lavapipe() -> Self {
        Self::device("vulkan:llvmpipe", "LIBGL_ALWAYS_SOFTWARE", "1")
    }

    pub fn llvmpipe_gl() -> Self {
        Self::device("gl:llvmpipe", "LIBGL_ALWAYS_SOFTWARE", "1")
    }

    pub fn swiftshader() -> Self {
        let driver = "/usr/lib/chromium/vk_swiftshader_icd.json";
        Self::device("vulkan:SwiftShader", "VK_ICD_FILENAMES", driver)
    }

    fn device(on: &str, variable: &str, value: &str) -> Self {
        let worker = WorkerCommand::new(env!("CARGO_BIN_EXE_limbwise")).arg("worker");
        let runner = Runner::workers(worker.env(variable, value)).with_deadline(DEADLINE);
        let selector: Selector = on.parse().unwrap();
        let adapters = runner.adapters(selector.backend()).unwrap();
        let adapter = adapters.into_iter().find(|adapter| selector.matches(adapter));
        Self::Device(runner, Box::new(adapter.unwrap_or_else(|| panic!("there is no {on}"))))
    }

    /// Checks every function, of which there must be `functions`.
    #[track_caller]
    pub fn assert_agrees(&self, library: &Library, functions: usize) {
        let wrong = self.wrong_functions(library);
        assert!(wrong.is_empty(), "{:?}:\n{}", library.language, wrong.join("\n"));
        assert_eq!(library.functions.len(), functions);
    }

    /// A line for each function that differs from its definition, starting with its name.
    pub fn wrong_functions(&self, library: &Library) -> Vec<String> {
        let widest = library.functions.iter().map(|it| library.words(it.results()[0].1)).max();
        // The time to compile grows faster than a shader does.
        let group = match self {
            Self::Device(..) => 48 / widest.unwrap(),
            Self::Host => library.functions.len(),
        };
        let callers =
            library.functions.chunks(group).map(|functions| Caller { library, functions });
        callers.flat_map(|caller| self.compare(&caller)).collect()
    }

    fn compare(&self, caller: &Caller<'_>) -> Vec<String> {
        let (input_stride, output_stride) = caller.strides();
        let (mut inputs, mut expected) = (Vec::new(), Vec::new());
        for (number, function) in (0..).zip(caller.functions) {
            for mut row in caller.library.rows(function) {
                row.arguments.insert(0, number);
                row.arguments.resize(input_stride, 0);
                row.results.resize(output_stride, 0);
                inputs.push(row.arguments);
                expected.push(row.results);
            }
        }
        let outputs = match self {
            Self::Device(runner, adapter) => on_device(runner, adapter, caller, &inputs),
            Self::Host => on_host(caller, &inputs),
        };
        let outputs = Vec::from_iter(outputs.chunks(output_stride));
        assert_eq!(outputs.len(), caller.functions.len() * ROWS);
        let wrong = caller.functions.iter().enumerate().filter_map(|(number, function)| {
            let mut rows = number * ROWS..(number + 1) * ROWS;
            let row = rows.find(|row| outputs[*row] != expected[*row])?;
            let (name, arguments) = (function.name(), &inputs[row][1..]);
            Some(format!("{name} {arguments:x?} is {:x?}, not {:x?}", outputs[row], expected[row]))
        });
        wrong.collect()
    }
}

fn on_host(caller: &Caller<'_>, inputs: &[Vec<u32>]) -> Vec<u32> {
    let (compiler, file, options) = match caller.library.language {
        Language::Rust => ("rustc", "main.rs", "--edition=2024 -Cdebug-assertions=on"),
        _ => ("g++", "main.cpp", "-std=c++14 -fsanitize=undefined -fno-sanitize-recover=all"),
    };
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let bytes = inputs.iter().flatten().flat_map(|word| word.to_le_bytes());
    fs::write(path("inputs"), Vec::from_iter(bytes)).unwrap();
    fs::write(path(file), caller.source()).unwrap();
    let mut compile = Command::new(compiler);
    compile
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .env("CPATH", "tests/polyfills/cpp:fuzz/compilers/examples");
    succeed(compile.args(options.split(' ')).arg(path(file)).arg("-o").arg(path("main")));
    succeed(Command::new(path("main")).current_dir(&folder));
    words(&fs::read(path("outputs")).unwrap())
}

fn on_device(
    runner: &Runner,
    adapter: &Adapter,
    caller: &Caller<'_>,
    inputs: &[Vec<u32>],
) -> Vec<u32> {
    // The program only gives the buffers their sizes.
    let (word, (parameters, results)) = (Width::new(32).unwrap(), caller.strides());
    let mut builder = Builder::new(PROGRAM);
    let parameters = Vec::from_iter((0..parameters).map(|_| builder.parameter(word)));
    let program = builder.finish(&vec![parameters[0]; results]).unwrap();
    let mut batch = Batch::new(program.parameter_widths());
    for row in inputs {
        let values = row.iter().map(|it| Value::from_u64(word, (*it).into()));
        batch.push(&Vec::from_iter(values)).unwrap();
    }
    let mut subject = Foreign::new(runner.clone(), adapter.clone(), Ready(shader(caller)));
    let answer = subject.run(Job::new(&program, &batch, &Variant::default()));
    let names = Vec::from_iter(caller.functions.iter().map(|function| function.name()));
    let Ok(Answer::Results(answer)) = answer else { panic!("{names:?}: {answer:?}") };
    let values = answer.values();
    let row = |row| (0..results).map(move |column| values.words(row, column)[0] as u32);
    (0..values.rows()).flat_map(row).collect()
}

fn shader(caller: &Caller<'_>) -> Shader {
    let options: &[_] = match caller.library.language {
        Language::Wgsl => return Shader::Wgsl(caller.source()),
        Language::Hlsl => &["-D", "-e", "main"],
        _ => &[],
    };
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("main.comp"), caller.source()).unwrap();
    let mut glslang = Command::new("glslangValidator");
    succeed(glslang.current_dir(&folder).args(options).args(["-V", "main.comp", "-o", "main.spv"]));
    Shader::Spirv(words(&fs::read(folder.path().join("main.spv")).unwrap()))
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

const PROGRAM: &str = "polyfill";

/// Has the shader for [`PROGRAM`], and for no other.
struct Ready(Shader);

impl Compiler for Ready {
    fn identity(&self) -> Identity {
        Identity::new("shader", PROGRAM, "")
    }

    fn compile(&mut self, program: &Program) -> Result<Compiled, SubjectError> {
        Ok(match program.name() {
            PROGRAM => Compiled::Shader(self.0.clone()),
            _ => Compiled::Skipped("it is not a polyfill's caller".into()),
        })
    }
}
