//! A generated library, and what its functions must give.

use std::process::Command;

use limbwise_fuzz::generate_inputs;
use limbwise_interp::{Batch, Value};
use limbwise_lower::polyfill::{Function, IntType, ValueType};

pub const ROWS: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Wgsl,
    Glsl,
    Hlsl,
    /// glslang has no 64-bit literals in HLSL, so g++ stands in for it there.
    HlslAsCpp,
    Msl,
    Rust,
}

#[derive(Clone)]
pub struct Library {
    pub language: Language,
    pub limb_bits: u32,
    pub text: String,
    /// The functions to check.
    pub functions: Vec<Function>,
}

/// Arguments and their results, as they lie in memory.
pub struct Row {
    pub arguments: Vec<u32>,
    pub results: Vec<u32>,
}

impl Library {
    /// Every function of these comma-separated types.
    pub fn new(language: Language, types: &str, limb_bits: u32) -> Self {
        Self::with_options(language, types, limb_bits, &[])
    }

    pub fn with_ops(language: Language, types: &str, ops: &[&str]) -> Self {
        let mut library = Self::with_options(language, types, 32, &["--ops", &ops.join(",")]);
        library.functions.retain(|it| ops.contains(&it.name().split_once('_').unwrap().1));
        library
    }

    fn with_options(language: Language, types: &str, limb_bits: u32, options: &[&str]) -> Self {
        let name = format!("{language:?}").trim_end_matches("AsCpp").to_lowercase();
        let mut command = Command::new(env!("CARGO_BIN_EXE_limbwise"));
        command.args(["polyfill", "--type", types, "--lang", &name]).args(options);
        let text = succeed(command.args(["--limb", &format!("u{limb_bits}")]));
        let types: Vec<IntType> = types.split(',').map(|it| it.parse().unwrap()).collect();
        Self { language, limb_bits, text, functions: Function::all(&types) }
    }

    /// One file after the other.
    pub fn followed_by(mut self, other: Self) -> Self {
        self.text += &other.text;
        self.functions.extend(other.functions);
        self
    }

    /// The 32-bit words that hold a value.
    pub fn words(&self, ty: ValueType) -> usize {
        match ty {
            ValueType::Wide(_) => ty.width().bits().next_multiple_of(self.limb_bits) as usize / 32,
            _ => 1,
        }
    }

    pub fn rows(&self, function: &Function) -> Vec<Row> {
        let drawn = generate_inputs(function.definition(), ROWS, 1);
        let mut inputs = Batch::new(drawn.widths());
        for row in 0..ROWS {
            let mut values = drawn.row(row % drawn.rows());
            aim_counts(function, row, &mut values);
            inputs.push(&values).unwrap();
        }
        let outcomes = function.definition().eval_batch(&inputs).unwrap();
        let row = |row| Row {
            arguments: self.pack(function.parameters(), |column| inputs.words(row, column)),
            results: self.pack(function.results(), |column| outcomes.words(row, column).unwrap()),
        };
        (0..ROWS).map(row).collect()
    }

    fn pack<'a>(&self, fields: &[(&str, ValueType)], get: impl Fn(usize) -> &'a [u64]) -> Vec<u32> {
        let field = |(column, (_, ty)): (usize, &(&str, ValueType))| {
            let halves = get(column).iter().flat_map(|word| [*word as u32, (word >> 32) as u32]);
            halves.take(self.words(*ty))
        };
        fields.iter().enumerate().flat_map(field).collect()
    }
}

/// The generator cannot tell that a `u32` counts bits of a wider value. So three rows in four get
/// counts and offsets within the width, and half of all rows get them at the edges of words.
fn aim_counts(function: &Function, row: usize, values: &mut [Value]) {
    let bits = u64::from(values[0].width().bits());
    let edges = (0..=bits).step_by(32).chain([bits]).flat_map(|at| [at.max(1) - 1, at, at + 1]);
    let edges = Vec::from_iter(edges);
    let mut random = fastrand::Rng::with_seed(row as u64);
    for ((name, _), value) in function.parameters().iter().zip(values) {
        let number = match (*name, row % 4) {
            ("count", 0) | ("offset", 1) => edges[row / 4 % edges.len()],
            ("count", 1) | ("offset", 0) => edges[random.usize(..edges.len())],
            ("count" | "offset", 2) => random.u64(..=bits),
            _ => continue,
        };
        *value = Value::from_u64(value.width(), number);
    }
}

/// Runs a tool, and gives its standard output.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{command:?}\n{stdout:.4000}{stderr:.8000}");
    stdout
}
