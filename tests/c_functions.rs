//! Generated C functions mean the same to the interpreter, through clang's IR, as their native build.

use std::fmt::Write;
use std::process::Command;

use fastrand::Rng;
use limbwise_interp::{Batch, Case, Outcome, Value, Width};

use crate::common::{exits, folder};

const ROWS: usize = 64;

const PRELUDE: &str = "typedef unsigned u32;
typedef u32 lanes __attribute__((vector_size(16)));
static const unsigned short table[8] = {3, 1, 4, 1, 500, 9, 2, 65535};
struct pair { unsigned char low; u32 high; };
static void bump(u32 *place, u32 by) { if (by & 1) *place += by; }
";

/// Writes C that has no undefined behaviour.
struct Writer(Rng);

impl Writer {
    fn pick<'a>(&mut self, options: &[&'a str]) -> &'a str {
        options[self.0.usize(..options.len())]
    }

    fn place(&mut self, depth: u32) -> String {
        match self.0.u8(..if depth == 0 { 1 } else { 4 }) {
            1 => format!("m[{} % 6]", self.value(depth - 1)),
            2 => format!("v[{} & 3]", self.value(depth - 1)),
            _ => self.pick(&["a", "b", "c", "p.high"]).to_owned(),
        }
    }

    fn value(&mut self, depth: u32) -> String {
        if depth == 0 {
            return if self.0.u8(..4) == 0 {
                format!("{}u", self.0.u32(..) >> self.0.u32(..32))
            } else {
                self.place(0)
            };
        }
        let (x, y) = (self.value(depth - 1), self.value(depth - 1));
        match self.0.u8(..12) {
            0 => format!("({y} ? {x} {} {y} : 5u)", self.pick(&["/", "%"])),
            1 => format!("({x} {} ({y} & 31))", self.pick(&["<<", ">>"])),
            2 => format!("(u32)((int){x} < (int){y} {} c > b)", self.pick(&["&&", "||"])),
            3 => format!("(u32)table[{x} & 7]"),
            4 => format!("(p.low + (u32)(short){x})"),
            5 => format!("(u32)((unsigned char *)m)[{x} % 24]"),
            6 | 7 => self.place(depth),
            _ => format!("({x} {} {y})", self.pick(&["+", "-", "*", "^", "&", "|"])),
        }
    }

    fn statement(&mut self, depth: u32, loops: u32) -> String {
        let (x, y) = (self.value(2), self.value(1));
        match self.0.u8(..if depth == 0 { 7 } else { 12 }) {
            0 => format!("v = v {} (lanes){{{x}, a, {y}, 7}};", self.pick(&["+", "*", "^"])),
            1 => "v += __builtin_shufflevector(v, (lanes)(v > (lanes){a, b, c, 9}), 3, 4, 1, 6);"
                .to_owned(),
            2 => format!("bump({y} & 2 ? &a : &m[b % 6], {x});"),
            3 => format!(
                "if ({y} % 5 == 0) {}",
                if loops > 0 { self.pick(&["break;", "continue;"]) } else { "return c;" }
            ),
            4 => format!("p.low = {x};"),
            5 | 6 => format!("{} = {x};", self.place(1)),
            7 | 8 if loops == 0 => {
                let end = if self.0.bool() { "5".to_owned() } else { format!("({y} & 7)") };
                format!(
                    "for (u32 i = 0; i < {end}; i++) {{ c += m[i % 6] ^ i; {} }}",
                    self.block(depth - 1, 1)
                )
            }
            9 => {
                let [one, two] = [(); 2].map(|()| self.block(depth - 1, loops));
                format!(
                    "switch ({x} & 7) {{ case 1: {one} case 4: b++; break; case 5: break; default: {two} }}"
                )
            }
            _ => format!(
                "if ({x} < {y}) {{ {} }} else {{ {} }}",
                self.block(depth - 1, loops),
                self.block(depth - 1, loops)
            ),
        }
    }

    fn block(&mut self, depth: u32, loops: u32) -> String {
        (0..self.0.u8(1..=2 + depth as u8 / 2)).map(|_| self.statement(depth, loops)).collect()
    }
}

#[test]
#[ignore = "needs clang 22"]
fn clang_22_output_at_both_levels_agrees_with_the_native_build() {
    compare_with_native(50);
}

#[test]
#[ignore = "needs clang 22"]
fn exhaustive_clang_22_output_of_500_functions_agrees() {
    compare_with_native(500);
}

fn compare_with_native(functions: usize) {
    let (mut writer, mut source, mut main) =
        (Writer(Rng::with_seed(1)), PRELUDE.to_owned(), String::new());
    for n in 0..functions {
        let start = "u32 m[6] = {a, 2, b}; lanes v = {c, b, 1, a}; struct pair p = {1, 2};";
        let end = "return a + b * 3 + c * 5 + m[a % 6] + m[1] + v[0] + v[3] + p.low + p.high;";
        _ = writeln!(
            source,
            "u32 f{n}(u32 a, u32 b, u32 c) {{ {start} {} {end} }}",
            writer.block(2, 0)
        );
        _ = writeln!(
            main,
            "for (int r = 0; r < {ROWS}; r++) printf(\"%u\\n\", f{n}(in[r][0], in[r][1], in[r][2]));"
        );
    }
    let rows: [[u32; 3]; ROWS] =
        std::array::from_fn(|_| [(); 3].map(|()| writer.0.u32(..) >> (4 * writer.0.u32(..8))));
    let table = format!("{rows:?}").replace('[', "{").replace(']', "}");
    let main = format!(
        "#include <stdio.h>\n#include \"f.c\"\nu32 in[][3] = {table};\nint main() {{ {main} }}"
    );
    let folder = folder(&[("f.c", &source), ("main.c", &main)]);
    let clang = |arguments: &str| {
        exits(0, Command::new("clang-22").current_dir(&folder).arg("-w").args(arguments.split(' ')))
            .stdout
    };
    clang("main.c -o native");
    let native = exits(0, &mut Command::new(folder.path().join("native"))).stdout;
    let word = |number: u32| Value::from_u64(Width::new(32).unwrap(), number.into());
    let inputs = Batch::of_rows([word(0).width(); 3], rows.map(|row| row.map(word)));
    for level in ["-O0", "-O2"] {
        let case = Case::parse_exact(&clang(&format!("{level} -S -emit-llvm f.c -o -")), None);
        let (case, mut expected) =
            (case.unwrap_or_else(|error| panic!("{level}: {error}")), native.lines());
        for n in 0..functions {
            let outcomes = case.program(&format!("f{n}")).unwrap().eval_batch(&inputs).unwrap();
            for (row, arguments) in rows.iter().enumerate() {
                let expected = Outcome::Value(word(expected.next().unwrap().parse().unwrap()));
                assert_eq!(
                    outcomes.get(row, 0),
                    expected,
                    "{level}, {:?}: {}",
                    arguments,
                    source.lines().nth(n + 5).unwrap()
                );
            }
        }
    }
}
