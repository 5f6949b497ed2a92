//! LLVM's offload test suite: HLSL's built-ins in our ops, with its inputs and expected buffers.
//!
//! The shaders are not parsed. Each function below says which input goes to which output.

use std::fmt::Write;

use yaml_rust2::{Yaml, YamlLoader};

use super::{Suite, read};

pub const PADDING: &str = "a word of a buffer that the shader never writes";

pub fn suite() -> Suite {
    let mut suite = Suite::default();
    add_uint64(&mut suite);
    for bits in [32, 64] {
        count_bits(&mut suite, bits);
        first_bit(&mut suite, bits);
        reverse_bits(&mut suite, bits);
    }
    suite
}

/// The buffers of a test file.
struct Pipeline(Yaml);

impl Pipeline {
    fn read(name: &str) -> Self {
        let text = read("offload-test-suite", &format!("{name}.test"));
        let (_, rest) = text.split_once("//--- pipeline.yaml").unwrap();
        let (yaml, _) = rest.split_once("#--- end").unwrap();
        Self(YamlLoader::load_from_str(yaml).unwrap().remove(0))
    }

    fn buffer(&self, name: &str) -> Vec<u64> {
        let mut buffers = self.0["Buffers"].as_vec().unwrap().iter();
        let buffer = buffers.find(|buffer| buffer["Name"].as_str() == Some(name)).unwrap();
        let is_narrow = buffer["Format"].as_str().unwrap().ends_with("32");
        let number = |item: &Yaml| match item {
            Yaml::Integer(number) if is_narrow => u64::from(*number as u32),
            Yaml::Integer(number) => number.cast_unsigned(),
            // Too large for YAML's signed integers.
            _ => u64::from_str_radix(item.as_str().unwrap().trim_start_matches("0x"), 16).unwrap(),
        };
        buffer["Data"].as_vec().unwrap().iter().map(number).collect()
    }
}

/// Adds a case in which `function`, named `@f`, gives each expected number for its arguments.
fn add(suite: &mut Suite, function: &str, arguments: &[impl ToString], expected: &[u64]) {
    assert_eq!(arguments.len(), expected.len(), "{function}");
    let mut text = format!("{function}\n");
    for (arguments, expected) in arguments.iter().zip(expected) {
        writeln!(text, "; run: @f({}) == {expected}", arguments.to_string()).unwrap();
    }
    suite.cases.push((format!("{}.ll", suite.cases.len()), text));
}

/// A function of `%a` that gives `%r` as a `uint`. `T` stands for their type.
fn counting(bits: u32, body: &str) -> String {
    let end = if bits == 32 { "ret i32 %r" } else { "%low = trunc T %r to i32\nret i32 %low" };
    format!("define i32 @f(T %a) {{\n{body}\n{end}\n}}").replace('T', &format!("i{bits}"))
}

fn add_uint64(suite: &mut Suite) {
    let pipeline = Pipeline::read("adduint64");
    let [inputs, expected] = ["In", "ExpectedOut"].map(|name| {
        pipeline.buffer(name).chunks(2).map(|pair| pair[1] << 32 | pair[0]).collect::<Vec<_>>()
    });
    let literals = [(u64::MAX, 1), (256 << 32 | 1, 256 << 32 | 1)];
    let operands = inputs.iter().map(|&a| (a, a)).chain(literals);
    let arguments: Vec<_> = operands.map(|(a, b)| format!("{a}, {b}")).collect();
    let function = "define i64 @f(i64 %a, i64 %b) {\n%r = add i64 %a, %b\nret i64 %r\n}";
    add(suite, function, &arguments, &expected);
}

fn count_bits(suite: &mut Suite, bits: u32) {
    let pipeline = Pipeline::read(&format!("countbits.{bits}"));
    let (function, expected) =
        (counting(bits, "%r = call T @llvm.ctpop(T %a)"), pipeline.buffer("ExpectedOut"));
    for name in ["InInt", "InUInt"] {
        let inputs = pipeline.buffer(name);
        let arguments = [&inputs, &inputs, &inputs[..2]].concat();
        let (written, padding) = expected.split_at(arguments.len());
        add(suite, &function, &arguments, written);
        suite.leave_out(PADDING, padding.len());
    }
}

/// The position of the highest or lowest set bit, or -1. For the highest, a negative number is inverted.
fn first_bit(suite: &mut Suite, bits: u32) {
    let top = bits - 1;
    let high =
        |of| format!("%zeros = call T @llvm.ctlz(T {of}, i1 false)\n%r = sub T {top}, %zeros");
    let signed_high = format!("%sign = ashr T %a, {top}\n%x = xor T %a, %sign\n{}", high("%x"));
    let low = "%zeros = call T @llvm.cttz(T %a, i1 true)
               %none = icmp eq T %a, 0
               %r = select i1 %none, T -1, T %zeros";
    for (name, unsigned, signed) in [("high", &*high("%a"), &*signed_high), ("low", low, low)] {
        let pipeline = Pipeline::read(&format!("firstbit{name}.{bits}"));
        let expected = pipeline.buffer("ExpectedOut");
        let twice = pipeline.buffer("In1").repeat(2);
        add(suite, &counting(bits, unsigned), &twice, &expected[..8]);
        add(suite, &counting(bits, signed), &pipeline.buffer("In2"), &expected[8..]);
    }
}

fn reverse_bits(suite: &mut Suite, bits: u32) {
    let pipeline = Pipeline::read(&format!("reversebits.{bits}"));
    let inputs = pipeline.buffer("In");
    // Each shader ends with two literals. The wider one's are its last two inputs.
    let arguments = match bits {
        32 => [&inputs[..10], &[0, 1 << 16]].concat(),
        _ => inputs.repeat(3),
    };
    let function = "define T @f(T %a) {\n%r = call T @llvm.bitreverse(T %a)\nret T %r\n}";
    let function = function.replace('T', &format!("i{bits}"));
    add(suite, &function, &arguments, &pipeline.buffer("ExpectedOut"));
}
