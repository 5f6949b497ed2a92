//! A user's source files, and the shaders that call one of their functions on the buffers.

mod glsl;
pub mod shape;
mod spirv;
pub mod wgsl;

use std::path::Path;

use limbwise_lower::Shader;
use shape::Signature;

use super::PolyfillError;

/// A file's path, which only names it in messages and says its language, and its bytes.
pub type SourceFile = (String, Vec<u8>);

#[derive(Debug)]
pub struct Library {
    code: Code,
    /// In the order of the source.
    pub functions: Vec<Callable>,
    pub needs_int64: bool,
}

#[derive(Debug)]
enum Code {
    Wgsl(String),
    Spirv(Box<spirv::Module>),
}

#[derive(Clone, Debug)]
pub struct Callable {
    pub name: String,
    /// Its file and line.
    pub place: String,
    /// Or why it cannot be called.
    pub signature: Result<Signature, String>,
    /// Its position in its module.
    pub index: usize,
}

/// Whether a shader checks that its loops ran to their ends. An adapter that limits loops counts
/// the passes of a whole invocation, so a last loop is cut short if an earlier one was. The shader
/// then flips the lowest bit of its first output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loops {
    Trusted,
    Watched,
}

impl Library {
    /// The first file says the language, and may use the others.
    pub fn read(files: &[SourceFile]) -> Result<Self, PolyfillError> {
        match (Language::of(&files[0].0), files) {
            (Language::Wgsl, _) => Ok(wgsl::read(&texts(files)?)?.0),
            (Language::Glsl, _) => spirv::read(&files[0].0, &glsl::compile(&texts(files)?)?, true),
            (Language::Spirv, [(path, bytes)]) => spirv::read(path, bytes, false),
            (Language::Spirv, _) => {
                Err(PolyfillError::Other("link SPIR-V modules into one first".into()))
            }
        }
    }

    pub fn is_spirv(&self) -> bool {
        matches!(self.code, Code::Spirv(_))
    }

    pub fn shader(&self, function: &Callable, signature: &Signature, loops: Loops) -> Shader {
        match &self.code {
            Code::Wgsl(source) => {
                Shader::Wgsl(wgsl::caller(source, &function.name, signature, loops))
            }
            Code::Spirv(module) => Shader::Spirv(module.caller(function.index, signature, loops)),
        }
    }
}

/// Each file's path and text.
pub fn texts(files: &[SourceFile]) -> Result<Vec<(String, String)>, PolyfillError> {
    let text = |(path, bytes): &SourceFile| match str::from_utf8(bytes) {
        Ok(text) => Ok((path.clone(), text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))),
        Err(_) => Err(PolyfillError::Other(format!("{path} is not UTF-8"))),
    };
    files.iter().map(text).collect()
}

#[derive(PartialEq, Eq)]
pub enum Language {
    Wgsl,
    Glsl,
    Spirv,
}

impl Language {
    pub fn of(path: &str) -> Self {
        match Path::new(path).extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("glsl" | "comp" | "frag" | "vert") => Self::Glsl,
            Some("spv") => Self::Spirv,
            _ => Self::Wgsl,
        }
    }
}
