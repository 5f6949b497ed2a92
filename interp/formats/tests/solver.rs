//! Z3 on the SMT-LIB that we write, against the interpreter.

use std::fmt::Write;
use std::process::Command;

use crate::sampling::{Coverage, Sample};
use limbwise_formats::to_smtlib;
use limbwise_interp::{Batch, Dialect, Op, Outcome, Program, Value, Width};

/// Claims that Z3 should simplify to `true`, each with what to say if it does not.
#[derive(Default)]
struct Script {
    text: String,
    claims: Vec<String>,
}

fn literal(value: &Value) -> String {
    format!("(_ bv{} {})", value.to_unsigned_decimal(), value.width().bits())
}

impl Script {
    /// Z3's value must be that of `total`, and be defined just where that of `program` is.
    fn add(&mut self, program: &Program, total: &Program, inputs: &Batch) {
        write!(self.text, "(push)\n{}", to_smtlib(program)).unwrap();
        let [strict, total] = [program, total].map(|it| it.eval_batch(inputs).unwrap());
        for row in 0..inputs.rows() {
            let arguments = inputs.row(row).iter().map(literal).collect::<Vec<_>>().join(" ");
            self.text += "(simplify (and true";
            for column in 0..strict.columns() {
                let field = if strict.columns() > 1 { format!(".{column}") } else { String::new() };
                let (name, defined) =
                    (program.name().to_owned() + &field, strict.get(row, column).value().is_some());
                write!(self.text, " (= ({name}.defined {arguments}) {defined})").unwrap();
                if let Outcome::Value(value) = total.get(row, column) {
                    write!(self.text, " (= ({name} {arguments}) {})", literal(&value)).unwrap();
                }
            }
            self.text += "))\n";
            self.claims.push(format!("{} {:?}", program.name(), inputs.row(row)));
        }
        self.text += "(pop)\n";
    }

    fn check(self) -> usize {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, self.text).unwrap();
        let output = Command::new("z3").arg("-smt2").arg(file.path()).output().unwrap();
        let answers = String::from_utf8(output.stdout).unwrap();
        answers
            .lines()
            .zip(&self.claims)
            .for_each(|(answer, claim)| assert_eq!(answer, "true", "{claim}"));
        assert_eq!(answers.lines().count(), self.claims.len());
        self.claims.len()
    }
}

#[test]
#[ignore = "needs z3"]
fn exhaustive_z3_agrees_with_the_smtlib_dialect_and_with_every_flag() {
    let (mut script, mut coverage) = (Script::default(), Coverage::default());
    for width in Width::all() {
        let bits = width.bits();
        // Every op at the tiny widths, and a sixth of them, in turn, at each of the others.
        let is_due = |(index, _): &(u32, _)| bits <= 16 || (index + bits).is_multiple_of(6);
        for (_, &op) in (0..).zip(Op::ALL).filter(is_due) {
            // These are written bit by bit, which takes Z3 long.
            let is_long =
                matches!(op, Op::Clmul | Op::Ctpop | Op::Ctlz | Op::Cttz | Op::Bitreverse);
            if is_long && bits > 130 && bits / 6 % 16 != 0 {
                continue;
            }
            let Some(sample) = Sample::new(op, width, 8, 3) else { continue };
            let total = Dialect::Smtlib.rewrite(&sample.plain).unwrap();
            script.add(&sample.flagged, &total, &sample.inputs);
            coverage.add(&sample);
        }
    }
    assert_eq!(script.check(), coverage.evaluations);
    println!("{} evaluations, {} with a value", coverage.evaluations, coverage.values);
    assert!(coverage.evaluations >= 100_000);
    coverage.assert_complete(Op::ALL);
}

#[test]
#[ignore = "needs z3"]
fn z3_follows_poison_and_attributes_through_a_program() {
    let program: Program = "define { i8, i8 } @f(i8 range(i8 -3, 100) %a, i8 noundef %b) {
          %sum = add nsw i8 %a, %b
          %small = icmp ult i8 %b, 9
          %chosen = select i1 %small, i8 %sum, i8 %b
          %ones = call range(i8 0, 5) i8 @llvm.ctpop.i8(i8 %chosen)
          %q = sdiv i8 %a, %b
          %first = insertvalue { i8, i8 } poison, i8 %ones, 0
          %both = insertvalue { i8, i8 } %first, i8 %q, 1
          ret { i8, i8 } %both
        }"
    .parse()
    .unwrap();
    let mut rows = Batch::new(program.parameter_widths());
    for code in (0..1 << 16).step_by(37) {
        rows.push(&[code, code >> 8].map(|bits| Value::from_u64(Width::new(8).unwrap(), bits)))
            .unwrap();
    }
    let mut script = Script::default();
    script.add(&program, &program, &rows);
    assert_eq!(script.check(), rows.rows());
}
