//! How each language declares structs, constants, variables and functions.

use super::Lang::{self, Glsl, Hlsl, Msl, Rust, Wgsl};
use super::{Bundle, Constant, Role, Routine, comment};
use crate::ir::{Binding, Function, Item, Ty};
use crate::kernel::WORKGROUP_SIZE;
use crate::write::code::Code;
use crate::write::wgsl::spelling as wgsl;

const ELEMENTS_PER_LINE: usize = 4;

impl Lang {
    pub(super) fn preamble(self, limb: Ty) -> Option<&'static str> {
        match self {
            Glsl if limb == Ty::U64 => Some("#extension GL_ARB_gpu_shader_int64 : require\n"),
            Glsl => Some(
                "// In a fragment shader of GLSL ES, integers would have 16 bits.\nprecision highp int;\n",
            ),
            Msl => Some("#include <metal_stdlib>\nusing namespace metal;\n"),
            _ => None,
        }
    }

    pub(super) fn documentation(self, text: &str) -> String {
        comment(if self == Rust { "///" } else { "//" }, text)
    }

    /// The type of a scalar or of a struct.
    pub(super) fn item_type(self, function: &Function, item: Item) -> String {
        match item {
            Item::Scalar(id) => self.scalar_type(function.scalar(id).ty).to_owned(),
            Item::Variable(id) => {
                let variable = function.variable(id);
                variable.record.clone().unwrap_or(self.scalar_type(variable.ty).to_owned())
            }
        }
    }

    fn pointer_type(self, ty: &str) -> String {
        match self {
            Wgsl => format!("ptr<function, {ty}>"),
            Glsl | Hlsl => format!("inout {ty}"),
            Msl => format!("thread {ty}&"),
            Rust => format!("&mut {ty}"),
        }
    }

    fn named(self, name: &str, ty: &str) -> String {
        match self {
            Wgsl | Rust => format!("{name}: {ty}"),
            Glsl | Hlsl | Msl => format!("{ty} {name}"),
        }
    }

    pub(super) fn integer_struct(self, name: &str, limb: Ty, len: u32) -> String {
        let limb = self.scalar_type(limb);
        match self {
            Wgsl => format!("struct {name} {{\n    limbs: array<{limb}, {len}>,\n}}\n"),
            Glsl | Hlsl | Msl => format!("struct {name} {{\n    {limb} limbs[{len}];\n}};\n"),
            Rust => format!(
                "#[derive(Clone, Copy, Eq, Hash, Default)]\n\
                 #[allow(clippy::derived_hash_with_manual_eq)]\n#[repr(C)]\n\
                 pub struct {name} {{\n    /// The lowest first.\n    pub limbs: [{limb}; {len}],\n}}\n\n\
                 // Comparing whole arrays needs an intrinsic that rust-gpu lacks.\n\
                 impl PartialEq for {name} {{\n    fn eq(&self, other: &Self) -> bool {{\n        \
                 let mut difference = 0;\n        for i in 0..{len} {{\n            \
                 difference |= self.limbs[i] ^ other.limbs[i];\n        }}\n        \
                 difference == 0\n    }}\n}}\n"
            ),
        }
    }

    pub(super) fn bundle_struct(self, bundle: &Bundle, function: &Function) -> String {
        let (separator, end) = if self == Wgsl { (',', "") } else { (';', ";") };
        let field = |(name, item): (&String, &Item)| {
            format!("    {}{separator}\n", self.named(name, &self.item_type(function, *item)))
        };
        let fields: String = bundle.fields.iter().zip(&function.results).map(field).collect();
        format!("struct {} {{\n{fields}}}{end}\n", bundle.name)
    }

    pub(super) fn constant_item(self, constant: &Constant, limb: Ty) -> String {
        let Constant { name, record, limbs } = constant;
        let value = if limbs.iter().all(|bits| *bits == 0) && matches!(self, Wgsl | Msl) {
            if self == Wgsl { format!("{record}()") } else { "{}".to_owned() }
        } else {
            let limbs = Vec::from_iter(limbs.iter().map(|bits| self.number(limb, *bits)));
            self.elements(Some(record), limb, &limbs)
        };
        match self {
            Wgsl => format!("const {name} = {value};\n"),
            Glsl => format!("const {record} {name} = {value};\n"),
            Hlsl => format!("static const {record} {name} = {value};\n"),
            Msl => format!("constant {record} {name} = {value};\n"),
            Rust => format!(
                "/// A constant of [`{record}`].\n#[allow(dead_code)]\npub const {name}: {record} = {value};\n"
            ),
        }
    }

    /// What initialises an array, or an integer struct.
    pub(super) fn elements(self, record: Option<&str>, ty: Ty, elements: &[Code]) -> String {
        let (ty, len) = (self.scalar_type(ty), elements.len());
        let texts = Vec::from_iter(elements.iter().map(|code| code.text.as_str()));
        let mut list = texts.join(", ");
        if self == Rust && len > 1 && texts.iter().all(|text| *text == texts[0]) {
            list = format!("{}; {len}", texts[0]);
        } else if list.len() > 56 {
            let per_line = ELEMENTS_PER_LINE * if list.len() < 7 * len { 4 } else { 1 };
            let lines = Vec::from_iter(texts.chunks(per_line).map(|line| line.join(", ")));
            list = format!("\n    {}\n", lines.join(",\n    "));
        }
        let array = match self {
            Wgsl => format!("array<{ty}, {len}>({list})"),
            Glsl => format!("{ty}[{len}]({list})"),
            Hlsl | Msl => format!("{{{list}}}"),
            Rust => format!("[{list}]"),
        };
        match (self, record) {
            (_, None) => array,
            (Wgsl | Glsl, Some(record)) => format!("{record}({array})"),
            (Hlsl | Msl, Some(_)) => format!("{{{array}}}"),
            (Rust, Some(record)) => format!("{record} {{ limbs: {array} }}"),
        }
    }

    pub(super) fn local(self, mutable: bool, ty: &str, name: &str, value: &str) -> String {
        match self {
            Wgsl if mutable => format!("var {name} = {value};"),
            Rust if mutable => format!("let mut {name} = {value};"),
            Wgsl | Rust => format!("let {name} = {value};"),
            Glsl | Hlsl | Msl => format!("{ty} {name} = {value};"),
        }
    }

    /// An array of zeros; or of anything, if it `is_filled` before it is read and zeros take a loop.
    /// Only WGSL clears variables itself, and its translators have got that wrong.
    pub(super) fn empty_array(self, ty: Ty, name: &str, len: u32, is_filled: bool) -> String {
        let (zero, ty) = (self.typed(self.number(ty, 0)).text, self.scalar_type(ty));
        match self {
            Wgsl => format!("var {name} = array<{ty}, {len}>();"),
            Rust => format!("let mut {name} = [{zero}; {len}];"),
            Msl => format!("{ty} {name}[{len}] = {{}};"),
            Glsl | Hlsl if is_filled => format!("{ty} {name}[{len}];"),
            Glsl | Hlsl => format!(
                "{ty} {name}[{len}];\nfor (uint n = 0u; n < {len}u; n++) {{\n    {name}[n] = {zero};\n}}"
            ),
        }
    }

    /// Up to the opening brace, and then with the body's first line if the loop needs one.
    pub(super) fn loop_header(self, i: &str, end: Code, descending: bool) -> String {
        let end = self.typed(end).text;
        match (self, descending) {
            (Wgsl, false) => format!("for (var {i} = 0u; {i} < {end}; {i}++) {{"),
            (Wgsl, true) => format!("for (var {i} = {end}; {i} > 0u;) {{\n    {i}--;"),
            (Rust, false) => format!("for {i} in 0..{end} {{"),
            (Rust, true) => format!("for {i} in (0..{end}).rev() {{"),
            (_, false) => format!("for (uint {i} = 0u; {i} < {end}; {i}++) {{"),
            (_, true) => format!("for (uint {i} = {end}; {i}-- > 0u;) {{"),
        }
    }

    /// Up to the opening brace. `parameters` are the names.
    pub(super) fn function_header(self, routine: &Routine, parameters: &[String]) -> String {
        let Routine { function, bundle, .. } = routine;
        let typed = |(name, id): (&String, &_)| {
            let ty = self.item_type(function, Item::Variable(*id));
            let is_pointer = function.variable(*id).binding == Binding::Pointer;
            self.named(name, &if is_pointer { self.pointer_type(&ty) } else { ty })
        };
        let parameters = Vec::from_iter(parameters.iter().zip(&function.parameters).map(typed));
        let types = Vec::from_iter(function.results.iter().map(|it| self.item_type(function, *it)));
        let returns = match bundle {
            Some(_) if self == Rust => format!("({})", types.join(", ")),
            Some(bundle) => bundle.name.clone(),
            None if types.is_empty() && !matches!(self, Wgsl | Rust) => "void".to_owned(),
            None => types.concat(),
        };
        let arrow = if types.is_empty() { "" } else { " -> " };
        let signature = format!("{}({})", function.name, parameters.join(", "));
        match self {
            Wgsl => format!("fn {signature}{arrow}{returns} {{"),
            Glsl | Hlsl => format!("{returns} {signature} {{"),
            Msl => format!("inline {returns} {signature} {{"),
            Rust if routine.role == Role::Public => {
                let rotates = function.name.ends_with("swap_bytes");
                let lints = if rotates { ", clippy::manual_rotate" } else { "" };
                format!(
                    "#[allow(dead_code{lints})]\n#[inline]\npub fn {signature}{arrow}{returns} {{"
                )
            }
            Rust => format!("#[inline]\nfn {signature}{arrow}{returns} {{"),
        }
    }

    /// The two buffers, and the entry point up to its opening brace.
    pub(super) fn entry_header(self, element: Ty) -> [String; 2] {
        let ty = self.scalar_type(element);
        match self {
            Wgsl => [wgsl::buffers(element) + "\n", wgsl::entry_header() + " {"],
            Glsl => [
                format!(
                    "layout(local_size_x = {WORKGROUP_SIZE}) in;\n\
                     layout(std430, binding = 0) readonly buffer Inputs {{ {ty} inputs[]; }};\n\
                     layout(std430, binding = 1) buffer Outputs {{ {ty} outputs[]; }};\n\n"
                ),
                "void main() {".to_owned(),
            ],
            Hlsl => [
                format!(
                    "StructuredBuffer<{ty}> inputs : register(t0);\n\
                     RWStructuredBuffer<{ty}> outputs : register(u1);\n\n"
                ),
                format!(
                    "[numthreads({WORKGROUP_SIZE}, 1, 1)]\nvoid main(uint3 id : SV_DispatchThreadID) {{"
                ),
            ],
            // Metal allows no function to be called `main`.
            Msl => [
                String::new(),
                format!(
                    "kernel void main_(\n    device const {ty}* inputs [[buffer(0)]],\n    \
                     device {ty}* outputs [[buffer(1)]],\n    uint3 id [[thread_position_in_grid]]\n) {{"
                ),
            ],
            Rust => unreachable!("Rust has libraries only"),
        }
    }
}
