//! Printed programs read back the same, here and in LLVM.

use std::io::Write;
use std::process::{Command, Stdio};

use limbwise_interp::{Builder, Flags, Op, Outcome, Program, Value, Width};

fn width(bits: u32) -> Width {
    Width::new(bits).unwrap()
}

/// Every op with each of its flags and with all of them, in one program for each op.
fn every_op() -> Vec<Program> {
    let program = |op: &Op| {
        let mut builder = Builder::new(op.name());
        let mut results = Vec::new();
        let flag_sets = op.flags().iter().map(Flags::from).chain([Flags::NONE, op.flags()]);
        for (flags, own) in
            flag_sets.flat_map(|flags| [1, 16, 65, 1024].map(|bits| (flags, width(bits))))
        {
            let targets = [None, Some(width(2)), Some(width(96))];
            for target in targets.into_iter().filter(|target| op.accepts(own, *target)) {
                let operands: Vec<_> =
                    op.operand_widths(own).map(|w| builder.parameter(w)).collect();
                results.extend(builder.instruction(*op, flags, &operands, target).unwrap());
            }
        }
        builder.finish(&results).unwrap()
    };
    Op::ALL.iter().map(program).collect()
}

/// Programs in which one awkward name is given to the function and to most values.
fn odd_names() -> Vec<Program> {
    let names =
        ["", "0", "7up", "a", "v0", "x.0", ".0", "x_2", "ret0", "-1", "two words", "\"\\41;\r\n\0"];
    let long = ["é".repeat(600), "x".repeat(1024), "9".repeat(1023)];
    let names =
        names.into_iter().chain(["llvm.abs.i8", "limbwise.x"]).map(str::to_owned).chain(long);
    let program = |name: String| {
        let mut builder = Builder::new(&name);
        let (unnamed, named) = (builder.parameter(width(96)), builder.parameter(width(96)));
        builder.name(named, &name);
        let literal = builder.literal(Value::signed_min(width(96)));
        let mut results = vec![builder.poison(width(3)), builder.undef(width(1)), literal];
        for kept in [0..0, 0..1, 1..2, 0..2] {
            let sum = builder.op(Op::Add, &[unnamed, literal]).unwrap();
            let pair =
                builder.instruction(Op::UsubOverflow, Flags::NONE, &[sum, named], None).unwrap();
            pair.iter().for_each(|field| builder.name(*field, &name));
            results.extend(&pair[kept]);
        }
        builder.finish(&results).unwrap()
    };
    names.map(program).collect()
}

fn with_attributes() -> Program {
    let text = "define noundef range(i1 0, -1) i1 @f(i96 noundef range(i96 -5, u0x800000000000000000000000) %a) {
        %r = call noundef range(i96 0, 97) i96 @llvm.ctlz(i96 range(i96 0, 0) %a, i1 true)
        ret i1 false
    }";
    text.parse().unwrap()
}

fn programs() -> impl Iterator<Item = Program> {
    let pairs = [Op::Addc, Op::SmulOverflow]
        .map(|op| Program::of_op(op, Flags::NONE, width(33), None).unwrap());
    every_op().into_iter().chain(odd_names()).chain(pairs).chain([with_attributes()])
}

fn outcomes(program: &Program, seed: u64) -> Vec<Outcome> {
    let argument =
        |(position, width): (u64, _)| Value::from_u64(width, (seed >> (position % 4 * 8) & 15) | 1);
    program.eval(&(0..).zip(program.parameter_widths()).map(argument).collect::<Vec<_>>()).unwrap()
}

#[test]
fn printing_is_a_fixed_point_with_equal_outcomes() {
    for program in programs() {
        let text = program.to_string();
        let again: Program = text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"));
        assert_eq!(again.to_string(), text);
        let shape = |program: &Program| -> Vec<_> {
            program
                .instructions()
                .iter()
                .map(|i| (i.op(), i.flags(), i.width(), i.target()))
                .collect()
        };
        assert_eq!(shape(&again), shape(&program));
        for seed in [0, 0x0204_060e, 0x0e02_0804] {
            assert_eq!(outcomes(&again, seed), outcomes(&program, seed), "{text}");
        }
    }
}

#[test]
fn tidy_text_prints_as_it_was_written() {
    let text = "\
define noundef { i96, i1 } @f(i96 range(i96 1, 9) %a, i96 %b) {
  %low = and i96 %a, u0xffffffff
  %less = icmp samesign ult i96 %low, -7
  %d = call { i96, i1 } @limbwise.subb.i96(i96 %low, i96 %b, i1 %less)
  %d.1 = extractvalue { i96, i1 } %d, 1
  %pick = select i1 %d.1, i96 %a, i96 poison
  %r = call { i96, i1 } @llvm.uadd.with.overflow.i96(i96 %pick, i96 noundef %b)
  ret { i96, i1 } %r
}

declare { i96, i1 } @limbwise.subb.i96(i96, i96, i1)
declare { i96, i1 } @llvm.uadd.with.overflow.i96(i96, i96)
";
    assert_eq!(text.parse::<Program>().unwrap().to_string(), text);
}

#[test]
fn values_are_shown_as_their_source_has_them() {
    let text = r#"define i1 @f(i8, i8 %"x y") {
        %2 = call { i8, i1 } @llvm.uadd.with.overflow(i8 %0, i8 255)
        %carry = extractvalue { i8, i1 } %2, 1
        ret i1 %carry
    }"#;
    let program: Program = text.parse().unwrap();
    let shown: Vec<_> = program.values().map(|value| program.display_value(value)).collect();
    assert_eq!(shown, ["%0", "%\"x y\"", "-1", "%\"2.0\"", "%carry"]);
}

#[test]
#[ignore = "needs llvm-as"]
fn llvm_22_accepts_what_is_printed() {
    let installed = |name: &&str| Command::new(name).arg("--version").output().is_ok();
    let assembler =
        ["llvm-as-22", "llvm-as"].into_iter().find(installed).expect("llvm-as is on PATH");
    let assemble = |text: &str| {
        let mut command = Command::new(assembler);
        command.arg("--disable-output").stdin(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        child.wait_with_output().unwrap()
    };
    assert!(!assemble("define i8 @f() { ret i9 0 }").status.success());
    for program in programs() {
        let output = assemble(&program.to_string());
        assert!(output.status.success(), "{}\n{program}", String::from_utf8_lossy(&output.stderr));
    }
}
