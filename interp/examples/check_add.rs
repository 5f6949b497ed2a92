//! Checks a hand-written 96-bit addition against the interpreter.

use limbwise_interp::{Error, Flags, Op, Outcome, Program, Value, Width};

/// The code under test, on limbs that come least significant first.
fn add(a: [u32; 3], b: [u32; 3]) -> [u32; 3] {
    let mut carry = false;
    [0, 1, 2].map(|limb| {
        let sum;
        (sum, carry) = a[limb].carrying_add(b[limb], carry);
        sum
    })
}

fn main() -> Result<(), Error> {
    let i96 = Width::new(96)?;
    let oracle = Program::of_op(Op::Add, Flags::NONE, i96, None)?;
    let value = |limbs: [u32; 3]| {
        let [low, middle, high] = limbs.map(u64::from);
        Value::from_words(i96, &[middle << 32 | low, high])
    };
    let operands = [[0, 0, 0], [1, 0, 0], [u32::MAX, 0, 0], [u32::MAX, u32::MAX, 0], [u32::MAX; 3]];
    for a in operands {
        for b in operands {
            let expected = oracle.eval(&[value(a), value(b)])?;
            assert_eq!([Outcome::Value(value(add(a, b)))], *expected, "{a:?} + {b:?}");
        }
    }
    println!("{} sums agree", operands.len().pow(2));
    Ok(())
}

#[test]
fn the_example_runs() -> Result<(), Error> {
    main()
}
