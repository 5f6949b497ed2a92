//! A program that calls some of a library's functions, in the library's language.
//!
//! A row of input is the number of a function and then its arguments, and a row of output is its
//! results. Both are padded with zeros. The functions share one set of loads and stores, which are
//! what software drivers are slowest to compile.

use limbwise_lower::polyfill::{Function, ValueType};

use super::library::Language::{self, Glsl, Hlsl, HlslAsCpp, Msl, Rust, Wgsl};
use super::library::Library;

pub struct Caller<'a> {
    pub library: &'a Library,
    pub functions: &'a [Function],
}

impl Caller<'_> {
    /// The words in a row of input, and in a row of output.
    pub fn strides(&self) -> (usize, usize) {
        let longest = |fields: fn(&Function) -> &[(&'static str, ValueType)]| {
            let words =
                |it| fields(it).iter().map(|(_, ty)| self.library.words(*ty)).sum::<usize>();
            self.functions.iter().map(words).max().unwrap()
        };
        (1 + longest(Function::parameters), longest(Function::results))
    }

    pub fn source(&self) -> String {
        let (language, (inputs, outputs)) = (self.library.language, self.strides());
        let u = self.suffix();
        let word = self.scalar("u32", "uint");
        let mut body = String::new();
        for i in 0..inputs {
            let load = format!("inputs[row * {inputs}{u} + {i}{u}]");
            body += &self.declare(word, &format!("x{i}"), Some(&load));
        }
        for i in 0..outputs {
            body += &self.declare(word, &format!("y{i}"), Some(&format!("0{u}")));
        }
        for (number, function) in self.functions.iter().enumerate() {
            body += &format!("if (x0 == {number}{u}) {{\n{}}}\n", self.call(function));
        }
        for i in 0..outputs {
            body += &format!("outputs[row * {outputs}{u} + {i}{u}] = y{i};\n");
        }
        frame(language, &self.library.text, &body, inputs, outputs)
    }

    fn call(&self, function: &Function) -> String {
        let mut inputs = (1..).map(|i| format!("x{i}"));
        let (mut text, mut arguments) = (String::new(), Vec::new());
        for (name, ty) in function.parameters() {
            let mut next = || inputs.next().unwrap();
            arguments.push(match *ty {
                ValueType::Wide(wide) => {
                    text += &self.declare(&wide.struct_name(), name, None);
                    for limb in 0..self.limbs(*ty) {
                        text += &format!("{name}.limbs[{limb}] = {};\n", self.limb(&mut next));
                    }
                    name.to_string()
                }
                ValueType::U32 => next(),
                ValueType::I32 => self.cast("i32", "int", &next()),
                ValueType::Bool => format!("{} != 0{}", next(), self.suffix()),
                _ => panic!("{ty:?} is new"),
            });
        }
        let call = format!("{}({})", function.name(), arguments.join(", "));
        text += &match self.library.language {
            Wgsl | Rust => format!("let r = {call};\n"),
            _ => format!("{} r = {call};\n", self.return_type(function)),
        };
        let stores = self.result_words(function).into_iter().enumerate();
        text + &String::from_iter(stores.map(|(i, word)| format!("y{i} = {word};\n")))
    }

    fn result_words(&self, function: &Function) -> Vec<String> {
        let mut words = Vec::new();
        for (position, (name, ty)) in function.results().iter().enumerate() {
            let field = match (function.results().len(), self.library.language) {
                (1, _) => "r".to_owned(),
                (_, Rust) => format!("r.{position}"),
                _ => format!("r.{name}"),
            };
            if !matches!(ty, ValueType::Wide(_)) {
                words.push(field);
                continue;
            }
            for limb in (0..self.limbs(*ty)).map(|limb| format!("{field}.limbs[{limb}]")) {
                let high = format!("{limb} >> 32{}", self.suffix());
                words.extend([limb, high].into_iter().take(self.library.limb_bits as usize / 32));
            }
        }
        words.iter().map(|word| self.cast("u32", "uint", word)).collect()
    }

    /// The word before the name in the function's definition, which comes before any call.
    fn return_type(&self, function: &Function) -> &str {
        let head = format!(" {}(", function.name());
        let lines = self.library.text.lines().filter(|line| !line.starts_with([' ', '/']));
        let before = lines.filter_map(|line| line.split_once(&head)).next();
        before.unwrap_or_else(|| panic!("there is no{head})")).0.rsplit(' ').next().unwrap()
    }

    fn limbs(&self, ty: ValueType) -> u32 {
        ty.width().bits().div_ceil(self.library.limb_bits)
    }

    fn limb(&self, mut next_word: impl FnMut() -> String) -> String {
        if self.library.limb_bits == 32 {
            return next_word();
        }
        let c_type = if self.library.language == Msl { "ulong" } else { "uint64_t" };
        let [low, high] = [next_word(), next_word()].map(|word| self.cast("u64", c_type, &word));
        format!("{low} | ({high} << 32{})", self.suffix())
    }

    fn suffix(&self) -> &str {
        if self.library.language == Rust { "" } else { "u" }
    }

    fn scalar<'a>(&self, name: &'a str, c_name: &'a str) -> &'a str {
        if matches!(self.library.language, Wgsl | Rust) { name } else { c_name }
    }

    fn cast(&self, name: &str, c_name: &str, value: &str) -> String {
        match self.library.language {
            Rust => format!("(({value}) as {name})"),
            _ => format!("{}({value})", self.scalar(name, c_name)),
        }
    }

    fn declare(&self, ty: &str, name: &str, value: Option<&str>) -> String {
        let start = value.map_or(String::new(), |value| format!(" = {value}"));
        match self.library.language {
            Wgsl => format!("var {name}: {ty}{start};\n"),
            Rust => format!("let mut {name}: {ty} = {};\n", value.unwrap_or("Default::default()")),
            _ => format!("{ty} {name}{start};\n"),
        }
    }
}

/// Shaders have the buffers of a `Compiler`. Other programs map the file `inputs` to `outputs`.
fn frame(language: Language, library: &str, body: &str, inputs: usize, outputs: usize) -> String {
    match language {
        Wgsl => format!(
            "{library}
@group(0) @binding(0) var<storage, read> inputs: array<u32>;
@group(0) @binding(1) var<storage, read_write> outputs: array<u32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3<u32>) {{
let row = id.x;
{body}}}"
        ),
        Glsl => format!(
            "#version 450
{library}
layout(local_size_x = 64) in;
layout(set = 0, binding = 0) readonly buffer Inputs {{ uint inputs[]; }};
layout(set = 0, binding = 1) buffer Outputs {{ uint outputs[]; }};
void main() {{
uint row = gl_GlobalInvocationID.x;
{body}}}"
        ),
        Hlsl => format!(
            "{library}
[[vk::binding(0)]] StructuredBuffer<uint> inputs;
[[vk::binding(1)]] RWStructuredBuffer<uint> outputs;
[numthreads(64, 1, 1)] void main(uint3 id : SV_DispatchThreadID) {{
uint row = id.x;
{body}}}"
        ),
        HlslAsCpp => frame(Msl, &format!("#include <hlsl.h>\n{library}"), body, inputs, outputs),
        Msl => format!(
            r#"#include <cstdio>
{library}
int main() {{
FILE *from = fopen("inputs", "rb"), *to = fopen("outputs", "wb");
uint row = 0, inputs[{inputs}], outputs[{outputs}];
while (fread(inputs, sizeof inputs, 1, from)) {{
{body}fwrite(outputs, sizeof outputs, 1, to);
}}
return fclose(to);
}}"#
        ),
        Rust => format!(
            r#"{library}
#[allow(unused_mut, unused_parens)]
fn main() {{
let bytes = std::fs::read("inputs").unwrap();
let inputs = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
let mut outputs = vec![0; inputs.len() / {inputs} * {outputs}];
for row in 0..inputs.len() / {inputs} {{
{body}}}
std::fs::write("outputs", Vec::from_iter(outputs.into_iter().flat_map(u32::to_le_bytes))).unwrap();
}}"#
        ),
    }
}
