//! Every function of a polyfill: its name, its types, its comment, and what it means.

use std::cmp::Ordering;

use limbwise_interp::{Builder, Dialect, Flags, Op, Program, Value, ValueId, Width};

use super::{IntType, ValueType};

/// One function of a polyfill.
#[derive(Clone, Debug)]
pub struct Function {
    pub(crate) owner: IntType,
    /// The name without the type, such as `add`.
    pub(crate) op: String,
    pub(crate) comment: String,
    pub(crate) parameters: Vec<(&'static str, ValueType)>,
    pub(crate) results: Vec<(&'static str, ValueType)>,
    pub(crate) definition: Program,
}

impl Function {
    /// Every function of these types, with the conversions between them.
    pub fn all(types: &[IntType]) -> Vec<Self> {
        let of_type = |&owner: &IntType| {
            let mut catalogue = Catalogue { owner, functions: Vec::new() };
            catalogue.arithmetic();
            catalogue.comparisons();
            catalogue.bits();
            catalogue.conversions(types);
            catalogue.functions
        };
        types.iter().flat_map(of_type).collect()
    }

    /// The name in a shader, such as `u128_add`.
    pub fn name(&self) -> String {
        format!("{}_{}", self.owner, self.op)
    }

    /// The parameters, with their names.
    pub fn parameters(&self) -> &[(&'static str, ValueType)] {
        &self.parameters
    }

    /// One result, which is returned as it is, or the fields of the struct that is returned.
    pub fn results(&self) -> &[(&'static str, ValueType)] {
        &self.results
    }

    /// What it must give. There is a value for every input.
    pub fn definition(&self) -> &Program {
        &self.definition
    }
}

struct Catalogue {
    owner: IntType,
    functions: Vec<Function>,
}

/// Parameters or results, with their names.
pub type Fields<'a> = &'a [(&'static str, ValueType)];

impl Catalogue {
    #[rustfmt::skip]
    fn arithmetic(&mut self) {
        use Op::*;
        let (wide, signed) = (ValueType::Wide(self.owner), self.owner.signed);
        let by_sign = |unsigned, as_signed| if signed { as_signed } else { unsigned };
        let (a, ab, value) = (&[("a", wide)], &[("a", wide), ("b", wide)], &[("value", wide)]);
        let flagged = &[("value", wide), ("overflow", ValueType::Bool)];
        let [div, rem, high] = [by_sign(Udiv, Sdiv), by_sign(Urem, Srem), by_sign(Umulh, Smulh)];
        let [div_rule, rem_rule] = if signed {
            ["a / b, rounded towards zero; a if b is 0, and MIN for MIN / -1.", "a % b, with the sign of a; 0 if b is 0 or -1."]
        } else {
            ["a / b; a if b is 0.", "a % b; 0 if b is 0."]
        };
        self.op("add", "a + b, wrapped.", ab, value, Add);
        self.op("sub", "a - b, wrapped.", ab, value, Sub);
        self.op("mul", "a * b, wrapped.", ab, value, Mul);
        self.op("div", div_rule, ab, value, div);
        self.op("rem", rem_rule, ab, value, rem);
        self.add("div_rem", "The quotient and the remainder; a and 0 if b is 0.", ab, &[("quotient", wide), ("remainder", wide)], |d, x| vec![d.op(div, x), d.op(rem, x)]);
        self.add("neg", "0 - a, wrapped.", a, value, |d, x| { let zero = d.number(x[0], 0); vec![d.op(Sub, &[zero, x[0]])] });
        if signed {
            self.op("mod", "a modulo b, with the sign of b; 0 if b is 0 or -1.", ab, value, Smod);
            self.op("abs", "The absolute value; MIN stays MIN.", a, value, Abs);
        }
        self.op("mul_high", "The high half of the double-width product.", ab, value, high);
        self.add("widening_mul", "The double-width product as two halves; it never wraps.", ab, &[("low", wide), ("high", wide)], |d, x| vec![d.op(Mul, x), d.op(high, x)]);
        self.op("overflowing_add", "a + b, wrapped, and whether it wrapped.", ab, flagged, by_sign(UaddOverflow, SaddOverflow));
        self.op("overflowing_sub", "a - b, wrapped, and whether it wrapped.", ab, flagged, by_sign(UsubOverflow, SsubOverflow));
        self.op("overflowing_mul", "a * b, wrapped, and whether it wrapped.", ab, flagged, by_sign(UmulOverflow, SmulOverflow));
        self.op("saturating_add", "a + b, clamped to MIN and MAX.", ab, value, by_sign(UaddSat, SaddSat));
        self.op("saturating_sub", "a - b, clamped to MIN and MAX.", ab, value, by_sign(UsubSat, SsubSat));
        if !signed {
            self.op("carrying_add", "a + b + carry, wrapped, and the carry out.", &[ab[0], ab[1], ("carry", ValueType::Bool)], flagged, Addc);
            self.op("borrowing_sub", "a - b - borrow, wrapped, and the borrow out.", &[ab[0], ab[1], ("borrow", ValueType::Bool)], flagged, Subb);
        }
    }

    #[rustfmt::skip]
    fn comparisons(&mut self) {
        use Op::*;
        let (wide, signed) = (ValueType::Wide(self.owner), self.owner.signed);
        let by_sign = |unsigned, as_signed| if signed { as_signed } else { unsigned };
        let (ab, value, boolean) = (&[("a", wide), ("b", wide)], &[("value", wide)], &[("value", ValueType::Bool)]);
        self.op("eq", "a == b.", ab, boolean, IcmpEq);
        self.op("ne", "a != b.", ab, boolean, IcmpNe);
        self.op("lt", "a < b.", ab, boolean, by_sign(IcmpUlt, IcmpSlt));
        self.op("le", "a <= b.", ab, boolean, by_sign(IcmpUle, IcmpSle));
        self.op("gt", "a > b.", ab, boolean, by_sign(IcmpUgt, IcmpSgt));
        self.op("ge", "a >= b.", ab, boolean, by_sign(IcmpUge, IcmpSge));
        self.op("cmp", "-1, 0 or 1 as a is below, equal to or above b.", ab, &[("value", ValueType::I32)], by_sign(Ucmp, Scmp));
        self.op("min", "The smaller of a and b.", ab, value, by_sign(Umin, Smin));
        self.op("max", "The larger of a and b.", ab, value, by_sign(Umax, Smax));
        self.op("select", "a if the condition holds, else b.", &[("condition", ValueType::Bool), ab[0], ab[1]], value, Select);
    }

    #[rustfmt::skip]
    fn bits(&mut self) {
        use Op::*;
        use ValueType::U32;
        let (IntType { width, signed }, wide) = (self.owner, ValueType::Wide(self.owner));
        let n = width.bits();
        let (a, ab, value) = (&[("a", wide)], &[("a", wide), ("b", wide)], &[("value", wide)]);
        self.op("and", "Bitwise and.", ab, value, And);
        self.op("or", "Bitwise or.", ab, value, Or);
        self.op("xor", "Bitwise exclusive or.", ab, value, Xor);
        self.add("not", "Every bit flipped.", a, value, |d, x| { let ones = d.0.literal(Value::all_ones(width)); vec![d.op(Xor, &[x[0], ones])] });
        let shr = if signed { ("a >> count, filled with the sign", Ashr) } else { ("a >> count", Lshr) };
        for (name, (what, op)) in [("shl", ("a << count", Shl)), ("shr", shr), ("rotate_left", ("a rotated left", Fshl)), ("rotate_right", ("a rotated right", Fshr))] {
            self.add(name, &format!("{what}; the count is taken modulo {n}."), &[a[0], ("count", U32)], value, |d, x| {
                let count = d.reduced(Urem, x[1], width);
                vec![if matches!(op, Fshl | Fshr) { d.op(op, &[x[0], x[0], count]) } else { d.op(op, &[x[0], count]) }]
            });
        }
        for (name, comment, op) in [
            ("count_ones", "The number of set bits.".to_owned(), Ctpop),
            ("leading_zeros", format!("The number of zeros above the highest set bit; {n} for 0."), Ctlz),
            ("trailing_zeros", format!("The number of zeros below the lowest set bit; {n} for 0."), Cttz),
        ] {
            self.add(name, &comment, a, &[("value", U32)], |d, x| { let count = d.op(op, x); vec![d.resize(count, U32.width(), false)] });
        }
        self.op("reverse_bits", "The bits in reverse order.", a, value, Bitreverse);
        if Bswap.accepts(width, None) {
            self.op("swap_bytes", "The bytes in reverse order.", a, value, Bswap);
        }
        let (field, cut) = ([("offset", U32), ("count", U32)], format!("the field is cut off at bit {n}"));
        let (extract, filler) = if signed { (Sbfe, "their top bit") } else { (Ubfe, "zeros") };
        self.add("extract_bits", &format!("The count bits of a from offset up, widened with {filler}; {cut}."), &[a[0], field[0], field[1]], value, |d, x| vec![d.field(extract, x)]);
        self.add("insert_bits", &format!("a with its count bits from offset up taken from the low bits of b; {cut}."), &[ab[0], ab[1], field[0], field[1]], value, |d, x| vec![d.field(Bfi, x)]);
    }

    fn conversions(&mut self, types: &[IntType]) {
        let owner = ValueType::Wide(self.owner);
        self.convert("from_u32", ValueType::U32, owner);
        self.convert("from_i32", ValueType::I32, owner);
        self.convert("to_u32", owner, ValueType::U32);
        self.convert("to_i32", owner, ValueType::I32);
        for other in Vec::from_iter(types.iter().filter(|other| **other != self.owner)) {
            // These two names are taken by the language's own types.
            let infix = if other.width.bits() == 32 { "wide_" } else { "" };
            self.convert(&format!("from_{infix}{other}"), ValueType::Wide(*other), owner);
        }
    }

    fn convert(&mut self, name: &str, from: ValueType, to: ValueType) {
        let signed = matches!(from, ValueType::I32 | ValueType::Wide(IntType { signed: true, .. }));
        let comment = match from.width().cmp(&to.width()) {
            Ordering::Less if signed => "a, widened with its sign.".to_owned(),
            Ordering::Less => "a, widened with zeros.".to_owned(),
            Ordering::Equal => "The same bits.".to_owned(),
            Ordering::Greater => format!("The low {} bits of a.", to.width().bits()),
        };
        let define =
            |d: &mut DefinitionBuilder, x: &[ValueId]| vec![d.resize(x[0], to.width(), signed)];
        self.add(name, &comment, &[("a", from)], &[("value", to)], define);
    }

    /// A function that is one op.
    fn op(&mut self, name: &str, comment: &str, parameters: Fields, results: Fields, op: Op) {
        let target = op.signature().has_target().then(|| results[0].1.width());
        self.add(name, comment, parameters, results, |builder, operands| {
            builder.0.instruction(op, Flags::NONE, operands, target).expect("the types fit the op")
        });
    }

    /// `define` writes the function with WGSL's edge rules.
    fn add(
        &mut self,
        name: &str,
        comment: &str,
        parameters: Fields,
        results: Fields,
        define: impl FnOnce(&mut DefinitionBuilder, &[ValueId]) -> Vec<ValueId>,
    ) {
        let mut builder = DefinitionBuilder(Builder::new(format!("{}_{name}", self.owner)));
        let arguments = Vec::from_iter(parameters.iter().map(|(name, ty)| {
            let argument = builder.0.parameter(ty.width());
            builder.0.name(argument, *name);
            argument
        }));
        let values = define(&mut builder, &arguments);
        let definition = builder.0.finish(&values).and_then(|it| Dialect::Wgsl.rewrite(&it));
        self.functions.push(Function {
            owner: self.owner,
            op: name.to_owned(),
            comment: comment.to_owned(),
            parameters: parameters.to_vec(),
            results: results.to_vec(),
            definition: definition.expect("a definition is well typed"),
        });
    }
}

struct DefinitionBuilder(Builder);

impl DefinitionBuilder {
    fn op(&mut self, op: Op, operands: &[ValueId]) -> ValueId {
        self.0.op(op, operands).expect("the types fit the op")
    }

    fn number(&mut self, like: ValueId, number: u32) -> ValueId {
        self.0.literal(Value::from_u64(self.0.width(like), number.into()))
    }

    fn resize(&mut self, value: ValueId, to: Width, signed: bool) -> ValueId {
        let extend = if signed { Op::Sext } else { Op::Zext };
        self.0.resize(extend, value, to).expect("the cast fits the widths")
    }

    /// A `u32` as a value of `width`, after `op` with that width has made it fit.
    fn reduced(&mut self, op: Op, count: ValueId, width: Width) -> ValueId {
        let bits = self.number(count, width.bits());
        let count = self.op(op, &[count, bits]);
        self.resize(count, width, false)
    }

    fn field(&mut self, op: Op, operands: &[ValueId]) -> ValueId {
        let (values, place) = operands.split_last_chunk::<2>().expect("an offset and a count");
        let width = self.0.width(values[0]);
        let place = place.map(|number| self.reduced(Op::Umin, number, width));
        self.op(op, &[values, &place].concat())
    }
}
