//! Gives the Rust polyfill's structs the traits and method names of std's integers.
//!
//! The templates are items with blank lines between them: methods, constants and whole `impl`
//! blocks. `$t_add` is a free function and `$T` the struct; [`Impls::new`] lists the rest. An
//! item is left out if it names a placeholder that has no value, or an item that was left out.

use super::{Function, IntType, ValueType};
use crate::axes::Limb;

const COMMON: &str = include_str!("rust/common.rs.in");
const UNSIGNED: &str = include_str!("rust/unsigned.rs.in");
const SIGNED: &str = include_str!("rust/signed.rs.in");

/// The traits of the binary operators.
const OPERATORS: [&str; 10] =
    ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr"];

/// The language's integers that `From` takes; `bool` counts as `u1`.
const PRIMITIVES: [&str; 7] = ["bool", "u8", "u16", "u32", "i8", "i16", "i32"];

/// The `impl` blocks of `types`, over the free `functions`.
pub(super) fn impls(types: &[IntType], functions: &[Function], limb: Limb) -> String {
    types.iter().map(|owner| Impls::new(*owner, types, functions, limb).text()).collect()
}

struct Impls<'a> {
    owner: IntType,
    functions: Vec<&'a Function>,
    placeholders: Vec<(String, String)>,
}

impl<'a> Impls<'a> {
    fn new(owner: IntType, types: &[IntType], functions: &'a [Function], limb: Limb) -> Self {
        let IntType { width, signed } = owner;
        let (bits, limb_bits) = (width.bits(), limb.bits());
        let len = bits.div_ceil(limb_bits);
        let constant = |ty: IntType, name| literal(&ty.constant(name, limb), limb_bits);
        let other_sign = IntType { width, signed: !signed };
        let values = [
            ("T", Some(owner.struct_name())),
            ("TWIN", types.contains(&other_sign).then(|| other_sign.struct_name())),
            ("BITS", Some(bits.to_string())),
            ("BYTES", (bits % 8 == 0).then(|| (bits / 8).to_string())),
            ("LIMB", Some(format!("u{limb_bits}"))),
            ("LIMB_BYTES", Some((limb_bits / 8).to_string())),
            ("LEN", Some(len.to_string())),
            ("TOP", Some((len - 1).to_string())),
            ("SIGN", Some(format!("{:#x}", 1_u64 << ((bits - 1) % limb_bits)))),
            ("MIN", Some(constant(owner, "MIN"))),
            ("MAX", Some(constant(owner, "MAX"))),
            ("ALL_SET", Some(constant(IntType { width, signed: false }, "MAX"))),
            ("ONE", (bits > 1 || !signed).then(|| constant(owner, "ONE"))),
        ];
        let functions = Vec::from_iter(functions.iter().filter(|it| it.owner == owner));
        let values = values.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
        let names =
            functions.iter().map(|function| (format!("t_{}", function.op), function.name()));
        Self { owner, placeholders: values.chain(names).collect(), functions }
    }

    fn text(&self) -> String {
        let by_sign = if self.owner.signed { SIGNED } else { UNSIGNED };
        // A checkout may have changed the templates' line ends.
        let written = format!("{COMMON}\n{by_sign}").replace('\r', "");
        let written = written.split("\n\n").map(|item| item.trim_end().to_owned());
        let items = operators().chain(self.order()).chain(self.conversions()).chain(written);
        let (mut members, mut impls, mut missing) = (Vec::new(), String::new(), Vec::new());
        for item in items {
            let is_complete = !missing.iter().any(|name: &String| item.contains(name));
            match self.fill(&item).filter(|_| is_complete) {
                Some(text) if text.starts_with("impl") => impls += &format!("\n{text}\n"),
                Some(text) => members.push(text.replace('\n', "\n    ")),
                None => missing.extend(reference(&item)),
            }
        }
        let (name, members) = (self.owner.struct_name(), members.join("\n\n    "));
        format!("\n#[allow(dead_code)]\nimpl {name} {{\n    {members}\n}}\n{impls}")
    }

    /// `None` if a placeholder has no value.
    fn fill(&self, template: &str) -> Option<String> {
        let mut parts = template.split('$');
        let mut text = parts.next()?.to_owned();
        for part in parts {
            let end = part.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(part.len());
            text += &self.placeholders.iter().find(|(key, _)| *key == part[..end])?.1;
            text += &part[end..];
        }
        Some(text)
    }

    /// `PartialOrd` and `Ord`, from whichever comparison there is. The operators avoid `Ordering`,
    /// which is an `i8`, and so needs a capability under rust-gpu.
    fn order(&self) -> Option<String> {
        let below = [
            "$t_lt(*A, *B)",
            "$t_gt(*B, *A)",
            "!$t_le(*B, *A)",
            "!$t_ge(*A, *B)",
            "$t_cmp(*A, *B) < 0",
        ];
        let below = below.iter().find_map(|body| self.fill(body))?;
        let [lt, gt] = [["self", "other"], ["other", "self"]]
            .map(|[a, b]| below.replace("*A", &format!("*{a}")).replace("*B", &format!("*{b}")));
        Some(format!(
            "impl PartialOrd for $T {{
    fn partial_cmp(&self, other: &Self) -> Option<core::cmp::Ordering> {{
        Some(self.cmp(other))
    }}

    fn lt(&self, other: &Self) -> bool {{
        {lt}
    }}

    fn gt(&self, other: &Self) -> bool {{
        {gt}
    }}

    fn le(&self, other: &Self) -> bool {{
        !self.gt(other)
    }}

    fn ge(&self, other: &Self) -> bool {{
        !self.lt(other)
    }}
}}

impl Ord for $T {{
    fn cmp(&self, other: &Self) -> core::cmp::Ordering {{
        self.gt(other).cmp(&self.lt(other))
    }}
}}"
        ))
    }

    /// `From`, only where no value is lost.
    fn conversions(&self) -> Vec<String> {
        let owner = (self.owner.width.bits(), self.owner.signed);
        let mut items = Vec::new();
        for name in PRIMITIVES {
            let (bits, signed) = (name[1..].parse().unwrap_or(1), name.starts_with('i'));
            let word = if signed { "i32" } else { "u32" };
            if fits((bits, signed), owner) {
                let argument = if name == word { "value" } else { "value.into()" };
                items.push(from(name, "$T", &format!("$t_from_{word}({argument})")));
            }
            if name == word && fits(owner, (bits, signed)) {
                items.push(from("$T", name, &format!("$t_to_{word}(value)")));
            }
        }
        for function in self.functions.iter().filter(|it| it.op.starts_with("from_")) {
            if let [(_, ValueType::Wide(source))] = function.parameters[..]
                && fits((source.width.bits(), source.signed), owner)
            {
                items.push(from(&source.struct_name(), "$T", &(function.name() + "(value)")));
            }
        }
        items
    }
}

fn operators() -> impl Iterator<Item = String> {
    OPERATORS.into_iter().map(|name| {
        let method = name.to_lowercase();
        let op = method.trim_start_matches("bit");
        let (rhs, generics) = if op.starts_with("sh") { ("u32", "<u32>") } else { ("Self", "") };
        format!(
            "impl core::ops::{name}{generics} for $T {{
    type Output = Self;
    fn {method}(self, rhs: {rhs}) -> Self {{
        $t_{op}(self, rhs)
    }}
}}

impl core::ops::{name}Assign{generics} for $T {{
    fn {method}_assign(&mut self, rhs: {rhs}) {{
        *self = $t_{op}(*self, rhs);
    }}
}}"
        )
    })
}

fn from(source: &str, target: &str, body: &str) -> String {
    format!(
        "impl From<{source}> for {target} {{
    fn from(value: {source}) -> Self {{
        {body}
    }}
}}"
    )
}

/// Whether every value of one type is a value of another. A type is its bits and its sign.
fn fits((bits, signed): (u32, bool), (to_bits, to_signed): (u32, bool)) -> bool {
    if signed == to_signed { bits <= to_bits } else { to_signed && bits < to_bits }
}

/// The text by which other items refer to a method or a constant.
fn reference(item: &str) -> Option<String> {
    let name_after = |start, end| Some(item.split_once(start)?.1.split_once(end)?.0);
    let method = name_after("pub fn ", '(').map(|name| format!(".{name}("));
    method.or_else(|| name_after("pub const ", ':').map(|name| format!("Self::{name}")))
}

/// The limbs as a struct expression.
fn literal(limbs: &[u64], limb_bits: u32) -> String {
    let limb = |bits: &u64| if *bits < 10 { bits.to_string() } else { format!("{bits:#x}") };
    let limbs = Vec::from_iter(limbs.iter().map(limb));
    if limbs.len() > 1 && limbs.iter().all(|limb| *limb == limbs[0]) {
        return format!("Self {{ limbs: [{}; {}] }}", limbs[0], limbs.len());
    }
    let lines = Vec::from_iter(limbs.chunks(192 / limb_bits as usize).map(|line| line.join(", ")));
    match &lines[..] {
        [line] => format!("Self {{\n    limbs: [{line}],\n}}"),
        _ => format!("Self {{\n    limbs: [\n        {},\n    ],\n}}", lines.join(",\n        ")),
    }
}
