//! A program as SMT-LIB functions in QF_BV.

mod ops;

use std::fmt::Write;

use limbwise_interp::{Attributes, Definition, Instruction, Op, Program, Value, ValueId};

/// Defines `f`, the program's result, and `f.defined`, which holds where that is its one right
/// value. A program with several results has `f.0`, `f.0.defined`, `f.1` and so on.
///
/// Characters of the name that are not letters, digits or `_` become `_`, and a name that could be
/// one of SMT-LIB's own gets `_` in front.
pub fn to_smtlib(program: &Program) -> String {
    let mut writer = Writer { program, bindings: Vec::new(), no_ub: Vec::new() };
    for (position, id) in program.parameters().iter().enumerate() {
        let parameter = Term { bits: format!("p{position}"), defined: "true".into() };
        let parameter = writer.honour(parameter, program.parameter_attributes(position));
        writer.bind(*id, &parameter);
    }
    program.instructions().iter().for_each(|instruction| writer.instruction(instruction));
    let honour = |id: &ValueId| writer.honour(term(program, *id), program.result_attributes());
    let results: Vec<_> = program.results().iter().map(honour).collect();

    let parameter = |(position, width): (usize, limbwise_interp::Width)| {
        format!("(p{position} (_ BitVec {}))", width.bits())
    };
    let parameters =
        program.parameter_widths().enumerate().map(parameter).collect::<Vec<_>>().join(" ");
    let (lets, closing) = (writer.bindings.concat(), ")".repeat(writer.bindings.len()));
    let mut text = String::new();
    for (position, (result, width)) in results.iter().zip(program.result_widths()).enumerate() {
        let field = if results.len() > 1 { format!(".{position}") } else { String::new() };
        let (name, sort) =
            (symbol(program.name()) + &field, format!("(_ BitVec {})", width.bits()));
        let defined = all(writer.no_ub.iter().chain([&result.defined]));
        for (suffix, sort, body) in [("", &*sort, &result.bits), (".defined", "Bool", &defined)] {
            let _ = writeln!(
                text,
                "(define-fun {name}{suffix} ({parameters}) {sort}\n{lets}  {body}{closing})"
            );
        }
    }
    text
}

fn symbol(name: &str) -> String {
    const RESERVED: &str = "_ and as assert concat distinct echo exists exit extract false forall ite \
        lambda let match not or par pop push repeat reset rotate_left rotate_right sign_extend true xor \
        zero_extend";
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let may_clash = !name.starts_with(|c: char| c.is_ascii_lowercase() || c == '_')
        || name.starts_with("bv")
        || RESERVED.split(' ').any(|word| word == name);
    if may_clash { format!("_{name}") } else { name }
}

/// A value, and the condition under which it is neither poison nor unspecified.
struct Term {
    bits: String,
    defined: String,
}

struct Writer<'a> {
    program: &'a Program,
    /// Each opens a `let`.
    bindings: Vec<String>,
    /// The conditions without which the whole evaluation is undefined.
    no_ub: Vec<String>,
}

impl Writer<'_> {
    fn instruction(&mut self, instruction: &Instruction) {
        let mut operands = Vec::new();
        for (position, id) in instruction.operands().iter().enumerate() {
            operands.push(
                self.honour(term(self.program, *id), instruction.operand_attributes(position)),
            );
        }
        let bits: Vec<_> = operands.iter().map(|operand| operand.bits.as_str()).collect();
        let applied = ops::Applied::new(instruction, &bits);
        let inherited = match &operands[..] {
            [condition, yes, no] if instruction.op() == Op::Select => {
                let chosen =
                    format!("(ite (= {} #b1) {} {})", condition.bits, yes.defined, no.defined);
                all([&condition.defined, &chosen])
            }
            _ => all(operands.iter().map(|operand| &operand.defined)),
        };
        if let [dividend, divisor] = &operands[..] {
            self.no_ub.extend(applied.can_divide(&dividend.defined, &divisor.defined));
        }
        let defined = all(applied.promises().iter().chain([&inherited]));
        for (id, bits) in instruction.results().iter().zip(applied.results()) {
            self.bind(*id, &Term { bits, defined: defined.clone() });
            if !instruction.result_attributes().is_empty() {
                let honoured =
                    self.honour(term(self.program, *id), instruction.result_attributes());
                self.bind(*id, &honoured);
            }
        }
    }

    fn honour(&mut self, Term { bits, mut defined }: Term, attributes: &Attributes) -> Term {
        if let Some((low, high)) = attributes.range.as_deref() {
            let (low, high) = (literal(low), literal(high));
            defined =
                all([&defined, &format!("(bvult (bvsub {bits} {low}) (bvsub {high} {low}))")]);
        }
        self.no_ub.extend(attributes.noundef.then(|| defined.clone()));
        Term { bits, defined }
    }

    fn bind(&mut self, id: ValueId, Term { bits, defined }: &Term) {
        self.bindings.push(format!("  (let ((v{0} {bits}) (ok{0} {defined}))\n", id.index()));
    }
}

fn term(program: &Program, id: ValueId) -> Term {
    let (bits, defined) = match program.definition(id) {
        Definition::Literal(value) => (literal(value), "true".into()),
        Definition::Poison | Definition::Undef => {
            (literal(&Value::zero(program.width(id))), "false".into())
        }
        _ => (format!("v{}", id.index()), format!("ok{}", id.index())),
    };
    Term { bits, defined }
}

fn literal(value: &Value) -> String {
    format!("(_ bv{} {})", value.to_unsigned_decimal(), value.width().bits())
}

fn all<'a>(conditions: impl IntoIterator<Item = &'a String>) -> String {
    let conditions: Vec<_> =
        conditions.into_iter().map(String::as_str).filter(|c| *c != "true").collect();
    match conditions[..] {
        [] => "true".into(),
        [only] => only.into(),
        _ => format!("(and {})", conditions.join(" ")),
    }
}
