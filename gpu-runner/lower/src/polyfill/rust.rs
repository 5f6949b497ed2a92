//! What makes the Rust polyfill's structs stand in for `u128`: traits and std's method names.
//!
//! The templates are items with blank lines between them: methods, constants and whole `impl`
//! blocks. `$t_add` is a free function and `$T` the struct; [`Surface::new`] lists the rest. An
//! item is left out if it names a placeholder that has no value, or an item that was left out.

use limbwise_interp::Value;

use super::{Function, IntType, ValueType};

const COMMON: &str = include_str!("rust/common.rs.in");
const UNSIGNED: &str = include_str!("rust/unsigned.rs.in");
const SIGNED: &str = include_str!("rust/signed.rs.in");

/// Each binary operator's trait, function and right operand.
const OPERATORS: [(&str, &str, &str); 10] = [
    ("Add", "add", "Self"),
    ("Sub", "sub", "Self"),
    ("Mul", "mul", "Self"),
    ("Div", "div", "Self"),
    ("Rem", "rem", "Self"),
    ("BitAnd", "and", "Self"),
    ("BitOr", "or", "Self"),
    ("BitXor", "xor", "Self"),
    ("Shl", "shl", "u32"),
    ("Shr", "shr", "u32"),
];

/// The language's integers that `From` takes: the name, the bits and whether it has a sign.
const PRIMITIVES: [(&str, u32, bool); 7] = [
    ("bool", 1, false),
    ("u8", 8, false),
    ("u16", 16, false),
    ("u32", 32, false),
    ("i8", 8, true),
    ("i16", 16, true),
    ("i32", 32, true),
];

/// The `impl` blocks of `types`, over the free `functions`, for limbs of `limb_bits` bits.
pub(super) fn surface(types: &[IntType], functions: &[Function], limb_bits: u32) -> String {
    types.iter().map(|owner| Surface::new(*owner, types, functions, limb_bits).text()).collect()
}

struct Surface<'a> {
    owner: IntType,
    functions: Vec<&'a Function>,
    placeholders: Vec<(String, String)>,
}

impl<'a> Surface<'a> {
    fn new(owner: IntType, types: &[IntType], functions: &'a [Function], limb_bits: u32) -> Self {
        let IntType { width, signed } = owner;
        let (bits, len) = (width.bits(), width.bits().div_ceil(limb_bits));
        let constant = |value: Value| literal(&value, limb_bits);
        let (all_set, sign) = (Value::all_ones(width), Value::signed_min(width));
        let (min, max) = if signed {
            let below_sign = Vec::from_iter(sign.words().iter().map(|word| !word));
            (sign, Value::from_words(width, &below_sign))
        } else {
            (Value::zero(width), all_set)
        };
        let twin = IntType { width, signed: !signed };
        let values = [
            ("T", Some(owner.struct_name())),
            ("TWIN", types.contains(&twin).then(|| twin.struct_name())),
            ("BITS", Some(bits.to_string())),
            ("BYTES", (bits % 8 == 0).then(|| (bits / 8).to_string())),
            ("LIMB", Some(format!("u{limb_bits}"))),
            ("LIMB_BYTES", Some((limb_bits / 8).to_string())),
            ("LEN", Some(len.to_string())),
            ("TOP", Some((len - 1).to_string())),
            ("SIGN", Some(format!("{:#x}", 1_u64 << ((bits - 1) % limb_bits)))),
            ("MIN", Some(constant(min))),
            ("MAX", Some(constant(max))),
            ("ALL_SET", Some(constant(all_set))),
            ("ONE", (!max.is_zero()).then(|| constant(Value::from_u64(width, 1)))),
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
                None => missing.extend(mention(&item)),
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

    /// `PartialOrd` and `Ord`, from whichever comparison there is.
    fn order(&self) -> Option<String> {
        let bodies = [
            "$t_cmp(*self, *other).cmp(&0)",
            "$t_lt(*other, *self).cmp(&$t_lt(*self, *other))",
            "$t_gt(*self, *other).cmp(&$t_gt(*other, *self))",
            "$t_le(*other, *self).cmp(&$t_le(*self, *other))",
            "$t_ge(*self, *other).cmp(&$t_ge(*other, *self))",
        ];
        let body = bodies.iter().find_map(|body| self.fill(body))?;
        Some(format!(
            "impl PartialOrd for $T {{
    fn partial_cmp(&self, other: &Self) -> Option<core::cmp::Ordering> {{
        Some(self.cmp(other))
    }}
}}

impl Ord for $T {{
    fn cmp(&self, other: &Self) -> core::cmp::Ordering {{
        {body}
    }}
}}"
        ))
    }

    /// `From`, only where no value is lost.
    fn conversions(&self) -> Vec<String> {
        let owner = (self.owner.width.bits(), self.owner.signed);
        let mut items = Vec::new();
        for (name, bits, signed) in PRIMITIVES {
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
    OPERATORS.into_iter().map(|(name, op, rhs)| {
        let method = name.to_lowercase();
        let generics = if rhs == "Self" { String::new() } else { format!("<{rhs}>") };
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

/// How other items name a method or a constant.
fn mention(item: &str) -> Option<String> {
    let name_after = |start, end| Some(item.split_once(start)?.1.split_once(end)?.0);
    let method = name_after("pub fn ", '(').map(|name| format!(".{name}("));
    method.or_else(|| name_after("pub const ", ':').map(|name| format!("Self::{name}")))
}

/// The value as a struct expression.
fn literal(value: &Value, limb_bits: u32) -> String {
    let limb = |bit: u32| match value.words()[bit as usize / 64] >> (bit % 64)
        & u64::MAX >> (64 - limb_bits)
    {
        small @ 0..10 => small.to_string(),
        large => format!("{large:#x}"),
    };
    let limbs = Vec::from_iter((0..value.width().bits()).step_by(limb_bits as usize).map(limb));
    if limbs.len() > 1 && limbs.iter().all(|limb| *limb == limbs[0]) {
        return format!("Self {{ limbs: [{}; {}] }}", limbs[0], limbs.len());
    }
    let lines = Vec::from_iter(limbs.chunks(192 / limb_bits as usize).map(|line| line.join(", ")));
    match &lines[..] {
        [line] => format!("Self {{\n    limbs: [{line}],\n}}"),
        _ => format!("Self {{\n    limbs: [\n        {},\n    ],\n}}", lines.join(",\n        ")),
    }
}
