//! Each dialect against its rules stated on plain numbers, and the page that is made from them.

use std::fmt::Write;

use limbwise_interp::Dialect::{Llvm, Smtlib, Spirv, Wasm, Wgsl};
use limbwise_interp::{
    Batch, Case, Dialect, Edge, Flag, Flags, Op, Outcome, Program, Value, Width,
};

fn program(dialect: Dialect, op: Op, flags: Flags, bits: u32) -> Program {
    dialect.rewrite(&Program::of_op(op, flags, Width::new(bits).unwrap(), None).unwrap()).unwrap()
}

fn eval(dialect: Dialect, op: Op, bits: u32, operands: &[i64]) -> Outcome {
    let value = |number: &i64| Value::from_u64(Width::new(bits).unwrap(), *number as u64);
    program(dialect, op, Flags::NONE, bits)
        .eval(&operands.iter().map(value).collect::<Vec<_>>())
        .unwrap()[0]
}

/// The outcome where LLVM has no value. The operands are unsigned.
fn at_the_edge(dialect: Dialect, op: Op, bits: u32, operands: &[i64]) -> Outcome {
    let number =
        |number: i64| Outcome::Value(Value::from_u64(Width::new(bits).unwrap(), number as u64));
    let (n, a, b) = (i64::from(bits), operands[0], operands[1]);
    let (min, negative) = (1 << (n - 1), a >> (n - 1) == 1);
    let is_quotient = matches!(op, Op::Udiv | Op::Sdiv);
    match (op.edge().unwrap(), dialect) {
        (Edge::ShiftCount, Wgsl | Wasm) => eval(Llvm, op, bits, &[a, b % n]),
        (Edge::ShiftCount, Smtlib) => number(match op {
            Op::Ashr => -i64::from(negative),
            Op::UshlSat if a != 0 => -1,
            Op::SshlSat if a != 0 => min - i64::from(!negative),
            _ => 0,
        }),
        (Edge::BitField, Wgsl) => {
            let (values, [offset, size]) = operands.split_last_chunk().unwrap();
            let offset = n.min(*offset);
            eval(Llvm, op, bits, &[values, &[offset, (n - offset).min(*size)]].concat())
        }
        (Edge::ShiftCount | Edge::BitField, _) => Outcome::Unspecified,
        (_, Wgsl) => number(if is_quotient { a } else { 0 }),
        (_, Smtlib) if b != 0 => number(if is_quotient { min } else { 0 }),
        (_, Smtlib) if op == Op::Sdiv && negative => number(1),
        (_, Smtlib) => number(if is_quotient { -1 } else { a }),
        (_, Wasm) if b != 0 && !is_quotient => number(0),
        _ => Outcome::Ub,
    }
}

fn every_input(program: &Program) -> Batch {
    let mut batch = Batch::new(program.parameter_widths());
    for mut code in 0..1u64 << program.parameter_widths().map(Width::bits).sum::<u32>() {
        let next = |width: Width| {
            let value = Value::from_u64(width, code);
            code >>= width.bits();
            value
        };
        batch.push(&program.parameter_widths().map(next).collect::<Vec<_>>()).unwrap();
    }
    batch
}

#[test]
fn every_op_follows_its_dialects_rules_on_every_input_up_to_three_bits() {
    let mut edges = 0;
    for (op, width) in Op::ALL.iter().flat_map(|op| Width::all().take(3).map(|width| (*op, width)))
    {
        let Ok(plain) = Program::of_op(op, Flags::NONE, width, None) else { continue };
        let inputs = every_input(&plain);
        let llvm = plain.eval_batch(&inputs).unwrap();
        for &dialect in &Dialect::ALL[1..] {
            let outcomes = dialect.rewrite(&plain).unwrap().eval_batch(&inputs).unwrap();
            for row in 0..inputs.rows() {
                let operands: Vec<_> =
                    inputs.row(row).iter().map(|value| value.words()[0] as i64).collect();
                let mut expected = llvm.row(row);
                if expected[0].value().is_none() {
                    expected[0] = at_the_edge(dialect, op, width.bits(), &operands);
                    edges += 1;
                }
                assert_eq!(outcomes.row(row), expected, "{dialect}: {op} {width} {operands:?}");
            }
        }
    }
    assert!(edges > 10_000, "{edges}");
}

#[test]
fn a_wrapped_count_is_taken_modulo_the_width_with_all_of_its_bits() {
    let text = "; dialect: wasm
        define i200 @f(i200 %a, i200 %b) {
          %r = shl i200 %a, %b
          ret i200 %r
        }
        ; run: @f(1, 0x1_00000000_00000000) == 0x10000";
    let case = Case::parse(text).unwrap();
    // The printed case has the guards in place of the dialect.
    for case in [Case::parse(&case.to_string()).unwrap(), case] {
        let run = &case.runs()[0];
        assert_eq!(case.programs()[0].eval(run.arguments()).unwrap(), run.expected());
    }
}

#[test]
fn a_broken_wrap_flag_is_undefined_behaviour_in_spirv() {
    let outcome = |op, operands: [u64; 2]| {
        let operands = operands.map(|number| Value::from_u64(Width::new(8).unwrap(), number));
        program(Spirv, op, Flag::Nsw.into(), 8).eval(&operands).unwrap()[0].to_string()
    };
    assert_eq!([outcome(Op::Add, [126, 1]), outcome(Op::Add, [127, 1])], ["0x7f", "ub"]);
    assert_eq!([outcome(Op::Shl, [1, 7]), outcome(Op::Shl, [1, 8])], ["ub", "unspecified"]);
}

#[test]
fn what_a_dialect_lacks_is_refused_by_name() {
    for (dialect, parameter, body, cause) in [
        ("wgsl", "%a", "add nsw i8 %a, 1", "`wgsl` has no `nsw` on `add`"),
        ("spirv", "%a", "lshr exact i8 %a, 1", "`spirv` has no `exact`"),
        ("wasm", "%a", "add i8 %a, poison", "`wasm` has no `poison`"),
        ("smtlib", "noundef %a", "add i8 %a, 1", "`smtlib` has no `noundef`"),
        ("wgsl\n; dialect: wasm", "%a", "add i8 %a, 1", "at most one `dialect:`"),
    ] {
        let text = format!(
            "; dialect: {dialect}\ndefine i8 @f(i8 {parameter}) {{\n%r = {body}\nret i8 %r\n}}"
        );
        let message = Case::parse(&text).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_struct_may_be_built_from_poison_in_any_dialect() {
    let text = "; dialect: wgsl
        define { i8, i8 } @f(i8 %a) {
          %first = insertvalue { i8, i8 } poison, i8 %a, 0
          %both = insertvalue { i8, i8 } %first, i8 1, 1
          ret { i8, i8 } %both
        }";
    assert_eq!(Case::parse(text).unwrap().programs()[0].results().len(), 2);
}

fn op_table() -> String {
    let mut table = "| Op | Meaning | Flags |\n|---|---|---|\n".to_owned();
    for op in Op::ALL {
        let flags: Vec<_> = op.flags().iter().map(|flag| format!(" `{flag}`")).collect();
        writeln!(table, "| `{op}` | {} |{} |", op.summary(), flags.concat()).unwrap();
    }
    table
}

fn dialect_table() -> String {
    let names: String = Dialect::ALL.iter().map(|dialect| format!(" `{dialect}` |")).collect();
    let mut table = format!("| At `i8` |{names}\n|---|{}\n", "---|".repeat(Dialect::ALL.len()));
    for (op, edge) in Op::ALL.iter().filter_map(|op| Some((*op, op.edge()?))) {
        let examples: &[&[i64]] = match edge {
            Edge::UnsignedDivision => &[&[7, 0]],
            Edge::SignedDivision => &[&[7, 0], &[-7, 0], &[-128, -1]],
            Edge::ShiftCount => &[&[-16, 9]],
            _ if op == Op::Bfi => &[&[0, -1, 6, 4]],
            _ => &[&[-128, 6, 4]],
        };
        for operands in examples {
            write!(table, "| `{op} {}` |", format!("{operands:?}").trim_matches(['[', ']']))
                .unwrap();
            for outcome in Dialect::ALL.iter().map(|dialect| eval(*dialect, op, 8, operands)) {
                let shown =
                    outcome.value().map_or(outcome.to_string(), |value| value.to_signed_decimal());
                write!(table, " {shown} |").unwrap();
            }
            table.push('\n');
        }
    }
    table
}

#[test]
fn the_page_on_semantics_has_the_tables_that_the_code_gives() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/semantics.md");
    let page = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    for table in [op_table(), dialect_table()] {
        assert!(
            page.contains(&format!("\n\n{table}\n")),
            "docs/semantics.md should hold:\n{table}END"
        );
    }
}
