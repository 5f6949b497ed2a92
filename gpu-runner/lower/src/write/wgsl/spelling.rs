//! How WGSL spells types, constants and ops.

use crate::ir::{Binary, CarryOp, Ty, Unary, Variable};
use crate::kernel::WORKGROUP_SIZE;
use crate::write::code::{Code, Form};

pub enum Spelling {
    Operator(&'static str),
    Function(&'static str),
}

pub fn buffers(element: Ty) -> String {
    format!(
        "@group(0) @binding(0) var<storage, read> inputs: array<{0}>;\n\
         @group(0) @binding(1) var<storage, read_write> outputs: array<{0}>;\n",
        type_name(element)
    )
}

pub fn entry_header() -> String {
    let parameter = "@builtin(global_invocation_id) id: vec3<u32>";
    format!("@compute @workgroup_size({WORKGROUP_SIZE})\nfn main({parameter})")
}

pub fn type_name(ty: Ty) -> &'static str {
    match ty {
        Ty::Bool => "bool",
        Ty::U32 => "u32",
        Ty::I32 => "i32",
        Ty::U64 => "u64",
        Ty::I64 => "i64",
    }
}

pub fn variable_type(variable: &Variable) -> String {
    let element = type_name(variable.ty);
    variable.len.map_or(element.to_owned(), |len| format!("array<{element}, {len}>"))
}

/// Always with its type: a bare number is an abstract integer, for which overflow is an error.
pub(super) fn constant(ty: Ty, bits: u64) -> Code {
    let number = ty.number(bits);
    let suffix = match ty {
        Ty::Bool => return Code::atom((bits != 0).to_string()),
        Ty::U32 => "u",
        Ty::I32 => "i",
        Ty::U64 => "lu",
        Ty::I64 => "li",
    };
    match number {
        // The most negative number has no literal, since its magnitude does not fit.
        _ if number == -1 << (ty.bits() - 1) => {
            Code::atom(format!("{}({} - 1)", type_name(ty), number + 1))
        }
        ..0 => Code::new(format!("{number}{suffix}"), Form::Prefix),
        0..=1024 => Code::atom(format!("{number}{suffix}")),
        _ => Code::atom(format!("{number:#x}{suffix}")),
    }
}

pub fn unary_spelling(op: Unary, ty: Ty) -> Spelling {
    use Spelling::{Function, Operator};
    match op {
        Unary::Not if ty == Ty::Bool => Operator("!"),
        Unary::Not => Operator("~"),
        Unary::Negate => Operator("-"),
        Unary::Abs => Function("abs"),
        Unary::LeadingZeros => Function("countLeadingZeros"),
        Unary::TrailingZeros => Function("countTrailingZeros"),
        Unary::HighestBit => Function("firstLeadingBit"),
        Unary::LowestBit => Function("firstTrailingBit"),
        Unary::CountOnes => Function("countOneBits"),
        Unary::ReverseBits => Function("reverseBits"),
    }
}

pub fn binary_spelling(op: Binary) -> Spelling {
    Spelling::Operator(match op {
        Binary::Min => return Spelling::Function("min"),
        Binary::Max => return Spelling::Function("max"),
        Binary::Add => "+",
        Binary::Sub => "-",
        Binary::Mul => "*",
        Binary::Div => "/",
        Binary::Rem => "%",
        Binary::And => "&",
        Binary::Or => "|",
        Binary::Xor => "^",
        Binary::Shl => "<<",
        Binary::Shr => ">>",
        Binary::Eq => "==",
        Binary::Ne => "!=",
        Binary::Lt => "<",
        Binary::Le => "<=",
        Binary::Gt => ">",
        Binary::Ge => ">=",
    })
}

/// The name and the text of a function that does what a SPIR-V carry instruction does.
pub fn emulation(op: CarryOp, ty: Ty) -> (String, String) {
    let (t, half) = (type_name(ty), ty.bits() / 2);
    let mask = constant(ty, ty.mask() >> half).text;
    let (instruction, body) = match op {
        CarryOp::Add => ("OpIAddCarry", format!("return vec2(a + b, {t}(a + b < a));")),
        CarryOp::Sub => ("OpISubBorrow", format!("return vec2(a - b, {t}(a < b));")),
        CarryOp::Mul => (
            "OpUMulExtended",
            format!(
                "let middle = (a >> {half}u) * (b & {mask}) + (((a & {mask}) * (b & {mask})) >> {half}u);\n    \
                 let cross = (a & {mask}) * (b >> {half}u) + (middle & {mask});\n    \
                 return vec2(a * b, (a >> {half}u) * (b >> {half}u) + (middle >> {half}u) + (cross >> {half}u));"
            ),
        ),
    };
    let name = format!("{instruction}_{t}");
    let text = format!(
        "// Stands in for the SPIR-V instruction, which WGSL lacks.\n\
         fn {name}(a: {t}, b: {t}) -> vec2<{t}> {{\n    {body}\n}}\n"
    );
    (name, text)
}
