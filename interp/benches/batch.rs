//! Batch evaluation at run-time widths, beside `ruint` at compile-time widths and LLVM's `APInt`.
//!
//! `scripts/bench` builds `apint.cpp` and names it in `LIMBWISE_BENCH_APINT`. All three get the same
//! operands and must give the same results. Each time is the least of many passes.

use std::hint::black_box;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Instant;

use fastrand::Rng;
use limbwise_interp::{Batch, Flags, Op, Program, Value, Width};
use ruint::Uint;

/// As many as a campaign's job has.
const ROWS: usize = 2048;
const PASSES: usize = 50;
const ROUNDS: usize = 40;
const WIDTHS: [u32; 4] = [64, 128, 256, 1024];
const OPS: [Op; 4] = [Op::Add, Op::Mul, Op::Udiv, Op::Shl];

/// Nanoseconds per op, and the sum of the results' words.
type Measured = (f64, u64);

fn main() {
    let Some(apint) = std::env::var_os("LIMBWISE_BENCH_APINT") else {
        eprintln!("Nothing was measured: run `scripts/bench interpreter`.");
        return;
    };
    let cells = OPS.into_iter().flat_map(|op| WIDTHS.map(|bits| (op, bits)));
    let mut least = Vec::from_iter(cells.map(|cell| (cell, [f64::MAX; 3])));
    // A shared machine is slow for seconds at a time, so each cell comes round again.
    for _ in 0..ROUNDS {
        for ((op, bits), least) in &mut least {
            let times = measure(Command::new(&apint), *op, *bits);
            *least = [0, 1, 2].map(|at| least[at].min(times[at]));
        }
    }
    println!("ns per op   limbwise     ruint     APInt");
    let mut products = [1.0; 2];
    for ((op, bits), [ours, fixed, llvm]) in &least {
        println!("{op:4} i{bits:<5} {ours:8.2}  {fixed:8.2}  {llvm:8.2}");
        products = [products[0] * llvm / ours, products[1] * ours / fixed];
    }
    let [speed, time] = products.map(|it| it.powf(1.0 / least.len() as f64));
    println!("Geometric mean: {speed:.2} times APInt's speed (target: at least 5)");
    println!("                {time:.2} times ruint's time (target: at most 1.4)");
}

/// Our time, ruint's and APInt's.
fn measure(apint: Command, op: Op, bits: u32) -> [f64; 3] {
    let inputs = operands(op, Width::new(bits).unwrap());
    let fixed = match bits {
        64 => with_ruint::<64, 1>(op, &inputs),
        128 => with_ruint::<128, 2>(op, &inputs),
        256 => with_ruint::<256, 4>(op, &inputs),
        _ => with_ruint::<1024, 16>(op, &inputs),
    };
    let (ours, llvm) = (with_limbwise(op, &inputs), with_apint(apint, op, &inputs));
    assert_eq!((fixed.1, llvm.1), (ours.1, ours.1), "{op} i{bits} differs");
    [ours.0, fixed.0, llvm.0]
}

/// Uniform operands, but divisors of every length and shift counts in range.
fn operands(op: Op, width: Width) -> Batch {
    let (rng, mut batch) = (&mut Rng::with_seed(1), Batch::new([width; 2]));
    for _ in 0..ROWS {
        let [a, b] = [(); 2].map(|()| Uint::<1024, 16>::from_limbs([(); 16].map(|()| rng.u64(..))));
        let length = rng.usize(..width.bits() as usize);
        let b = match op {
            Op::Udiv => b >> (1023 - length) | Uint::ONE << length,
            Op::Shl => Uint::from(length),
            _ => b,
        };
        batch.push(&[a, b].map(|it| Value::from_words(width, it.as_limbs()))).unwrap();
    }
    batch
}

fn with_limbwise(op: Op, inputs: &Batch) -> Measured {
    let program = Program::of_op(op, Flags::NONE, inputs.get(0, 0).width(), None).unwrap();
    let evaluate = || black_box(&program).eval_batch(black_box(inputs)).unwrap();
    let results = evaluate();
    let words = (0..ROWS).flat_map(|row| results.words(row, 0).unwrap());
    (least_time(|| drop(black_box(evaluate()))), sum(words))
}

fn with_ruint<const B: usize, const L: usize>(op: Op, inputs: &Batch) -> Measured {
    let column = |at| {
        Vec::from_iter((0..ROWS).map(|row| Uint::<B, L>::from_limbs_slice(inputs.words(row, at))))
    };
    let (a, b) = (&column(0), &column(1));
    match op {
        Op::Add => on_columns(a, b, Uint::wrapping_add),
        Op::Mul => on_columns(a, b, Uint::wrapping_mul),
        Op::Udiv => on_columns(a, b, Uint::wrapping_div),
        _ => on_columns(a, b, |a, b| a.wrapping_shl(b.as_limbs()[0] as usize)),
    }
}

fn on_columns<const B: usize, const L: usize>(
    a: &[Uint<B, L>],
    b: &[Uint<B, L>],
    op: impl Fn(Uint<B, L>, Uint<B, L>) -> Uint<B, L>,
) -> Measured {
    let mut results = a.to_vec();
    let time = least_time(|| {
        for (result, (a, b)) in results.iter_mut().zip(black_box(a).iter().zip(black_box(b))) {
            *result = op(*a, *b);
        }
        black_box(&mut results);
    });
    (time, sum(results.iter().flat_map(Uint::as_limbs)))
}

fn with_apint(mut command: Command, op: Op, inputs: &Batch) -> Measured {
    let bits = inputs.get(0, 0).width().bits() as usize;
    command.arg(op.name()).args([bits, ROWS, PASSES].map(|number| number.to_string()));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let words = (0..2).flat_map(|at| (0..ROWS).flat_map(move |row| inputs.words(row, at)));
    let bytes = Vec::from_iter(words.flat_map(|word| word.to_ne_bytes()));
    child.stdin.take().unwrap().write_all(&bytes).unwrap();
    let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    let (time, sum) = output.trim().split_once(' ').expect("apint prints two numbers");
    (time.parse().unwrap(), sum.parse().unwrap())
}

fn least_time(mut pass: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        pass();
        start.elapsed()
    };
    (0..PASSES).map(time).min().unwrap().as_nanos() as f64 / ROWS as f64
}

fn sum<'a>(words: impl Iterator<Item = &'a u64>) -> u64 {
    words.fold(0, |sum, word| sum.wrapping_add(*word))
}
