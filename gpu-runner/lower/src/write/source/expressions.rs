//! How each language spells types, numbers and ops.

use super::Lang::{self, Glsl, Hlsl, Msl, Rust, Wgsl};
use crate::ir::{Binary, Ty, Unary};
use crate::write::code::{Code, Form};
use crate::write::wgsl::spelling::{self as wgsl, Spelling};

impl Lang {
    pub(super) fn scalar_type(self, ty: Ty) -> &'static str {
        match (self, ty) {
            (Wgsl | Rust, _) | (_, Ty::Bool) => wgsl::type_name(ty),
            (_, Ty::U32) => "uint",
            (_, Ty::I32) => "int",
            (Msl, Ty::U64) => "ulong",
            (Msl, Ty::I64) => "long",
            (_, Ty::U64) => "uint64_t",
            (_, Ty::I64) => "int64_t",
        }
    }

    pub(super) fn number(self, ty: Ty, bits: u64) -> Code {
        let suffix = match (self, ty) {
            (_, Ty::Bool) => return Code::atom((bits != 0).to_string()),
            (_, Ty::I32 | Ty::I64) => {
                let unsigned = self.typed(self.number(ty.unsigned(), bits));
                return self.cast(ty.unsigned(), ty, unsigned);
            }
            (Rust, _) => "",
            (_, Ty::U32) => "u",
            (Wgsl, Ty::U64) => "lu",
            (Glsl | Msl, Ty::U64) => "ul",
            (Hlsl, Ty::U64) => "ull",
        };
        let digits = if bits <= 1024 { bits.to_string() } else { format!("{bits:#x}") };
        Code::new(digits + suffix, Form::Number(ty))
    }

    /// For a place where nothing else gives a number its type.
    pub(super) fn typed(self, code: Code) -> Code {
        match code.form {
            Form::Number(ty) if self == Rust => {
                Code::atom(format!("{}_{}", code.text, self.scalar_type(ty)))
            }
            _ => code,
        }
    }

    pub(super) fn call(self, function: &str, arguments: &[Code]) -> Code {
        let argument = |(position, code): (usize, &Code)| match code.form {
            // WGSL would read `a < b, c > d` as a template.
            Form::Comparison(_) if self == Wgsl && position + 1 < arguments.len() => code.operand(),
            _ => code.text.clone(),
        };
        let arguments = Vec::from_iter(arguments.iter().enumerate().map(argument));
        Code::atom(format!("{function}({})", arguments.join(", ")))
    }

    pub(super) fn method(self, receiver: Code, name: &str, arguments: &[Code]) -> Code {
        self.call(&format!("{}.{name}", self.typed(receiver).bracketed()), arguments)
    }

    pub(super) fn address(self, variable: &str) -> Code {
        Code::atom(match self {
            Wgsl => format!("&{variable}"),
            Rust => format!("&mut {variable}"),
            Glsl | Hlsl | Msl => variable.to_owned(),
        })
    }

    pub(super) fn dereference(self, pointer: &str) -> String {
        if matches!(self, Wgsl | Rust) { format!("(*{pointer})") } else { pointer.to_owned() }
    }

    pub(super) fn index(self, array: &str, index: &Code) -> String {
        match index.form {
            // A bare number reads better, and is an index in every language.
            Form::Number(_) => format!("{array}[{}]", index.text.trim_end_matches('u')),
            _ if self == Rust => format!("{array}[{} as usize]", index.operand()),
            _ => format!("{array}[{}]", index.text),
        }
    }

    pub(super) fn unary(self, op: Unary, ty: Ty, a: Code) -> Code {
        let text = &a.text;
        let (Spelling::Function(wgsl) | Spelling::Operator(wgsl)) = wgsl::unary_spelling(op, ty);
        let by_name = |[glsl, hlsl, msl, rust]: [&str; 4]| match self {
            Wgsl => Code::atom(format!("{wgsl}({text})")),
            Glsl => Code::atom(format!("{glsl}({text})")),
            Hlsl => Code::atom(format!("{hlsl}({text})")),
            Msl => Code::atom(format!("{msl}({text})")),
            Rust => self.method(a.clone(), rust, &[]),
        };
        let as_unsigned = |code| if self == Glsl { self.call("uint", &[code]) } else { code };
        let number = |number| self.number(Ty::U32, number);
        // GLSL and HLSL give a bit's position, or all ones if there is none.
        let has_counts = !matches!(self, Glsl | Hlsl);
        match op {
            Unary::Not => match &a.form {
                Form::Comparison(opposite) => Code::new(opposite.clone(), Form::Comparison(a.text)),
                Form::Prefix => Code::atom(text[1..].to_owned()),
                _ => {
                    let sign = if ty == Ty::Bool || self == Rust { '!' } else { '~' };
                    Code::new(format!("{sign}{}", a.bracketed()), Form::Prefix)
                }
            },
            Unary::LeadingZeros => {
                match by_name(["findMSB", "firstbithigh", "clz", "leading_zeros"]) {
                    count if has_counts => count,
                    position => self.binary(Binary::Sub, ty, number(31), as_unsigned(position)),
                }
            }
            Unary::TrailingZeros => {
                match by_name(["findLSB", "firstbitlow", "ctz", "trailing_zeros"]) {
                    count if has_counts => count,
                    position => self.binary(Binary::Min, ty, as_unsigned(position), number(32)),
                }
            }
            Unary::CountOnes => {
                as_unsigned(by_name(["bitCount", "countbits", "popcount", "count_ones"]))
            }
            Unary::ReverseBits => {
                by_name(["bitfieldReverse", "reversebits", "reverse_bits", "reverse_bits"])
            }
            Unary::Negate | Unary::Abs | Unary::HighestBit | Unary::LowestBit => {
                unreachable!("libraries are lowered without {op:?}")
            }
        }
    }

    /// `ty` is the type of `a`.
    pub(super) fn binary(self, op: Binary, ty: Ty, a: Code, b: Code) -> Code {
        let sign = match (op, wgsl::binary_spelling(op)) {
            (_, Spelling::Function(name)) if self == Rust => return self.method(a, name, &[b]),
            (_, Spelling::Function(name)) => return self.call(name, &[a, b]),
            (Binary::Add, _) if self == Rust => return self.method(a, "wrapping_add", &[b]),
            (Binary::Sub, _) if self == Rust => return self.method(a, "wrapping_sub", &[b]),
            (Binary::Mul, _) if self == Rust => return self.method(a, "wrapping_mul", &[b]),
            // naga makes a branch of each `||`, and SwiftShader runs out of memory on a hundred of them.
            (Binary::And, _) if ty == Ty::Bool && self != Wgsl => "&&",
            (Binary::Or, _) if ty == Ty::Bool && self != Wgsl => "||",
            (Binary::Xor, _) if ty == Ty::Bool => "!=",
            (_, Spelling::Operator(sign)) => sign,
        };
        let a = if matches!(op, Binary::Shl | Binary::Shr) { self.typed(a) } else { a };
        let operand = |code: &Code, is_left| match (&code.form, sign) {
            (Form::Comparison(_), "&&" | "||") | (Form::Infix("*"), "+" | "-") => code.text.clone(),
            (Form::Infix("+" | "-"), "+" | "-") if is_left => code.text.clone(),
            (Form::Infix(inner), "&" | "|" | "^" | "&&" | "||") if *inner == sign => {
                code.text.clone()
            }
            _ => code.operand(),
        };
        let (a, b) = (operand(&a, true), operand(&b, false));
        let opposites = [["==", "!="], ["<", ">="], [">", "<="]];
        let form = match opposites.iter().find(|pair| pair.contains(&sign)) {
            Some(pair) => {
                Form::Comparison(format!("{a} {} {b}", pair[usize::from(pair[0] == sign)]))
            }
            None => Form::Infix(sign),
        };
        Code::new(format!("{a} {sign} {b}"), form)
    }

    pub(super) fn select(self, condition: Code, yes: Code, no: Code) -> Code {
        let text = match self {
            Wgsl => return self.call("select", &[no, yes, condition]),
            Rust => {
                let yes = if matches!(no.form, Form::Number(_)) { self.typed(yes) } else { yes };
                format!("if {} {{ {} }} else {{ {} }}", condition.text, yes.text, no.text)
            }
            Glsl | Hlsl | Msl => {
                let [condition, yes, no] = [condition, yes, no]
                    .map(|code| if code.form == Form::Other { code.operand() } else { code.text });
                format!("{condition} ? {yes} : {no}")
            }
        };
        Code::new(text, Form::Other)
    }

    pub(super) fn cast(self, from: Ty, to: Ty, a: Code) -> Code {
        let name = self.scalar_type(to);
        match self {
            Wgsl if from.bits() == to.bits() => self.call(&format!("bitcast<{name}>"), &[a]),
            Rust if from.bits() < to.bits() => self.call(&format!("{name}::from"), &[a]),
            Rust => Code::new(format!("{} as {name}", a.operand()), Form::Other),
            _ => self.call(name, &[a]),
        }
    }
}
