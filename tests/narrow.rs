//! `emit --as ll --lowering`.

use crate::common::{exits, folder, limbwise};

const SQUARE: &str = "define i128 @square(i128 %x, i8 %n) {
  %wide = zext i8 %n to i128
  %product = mul i128 %x, %x
  %r = lshr i128 %product, %wide
  ret i128 %r
}
; run: @square(0x1_0000_0001, 4) == 0x1000_0000_2000_0000
; run: @square(1, 200) == poison
";

#[test]
fn a_wide_function_becomes_one_on_limbs_with_its_run_lines() {
    let folder = folder(&[("square.ll", SQUARE)]);
    let text =
        exits(0, &mut limbwise(&folder, "emit square.ll --as ll --lowering limb=u64")).stdout;
    assert!(text.contains("define { i64, i64 } @square(i64 %x.0, i64 %x.1, i8 %n)"), "{text}");
    assert!(!text.contains("i128") && !text.contains("poison\n"), "{text}");
    exits(0, &mut limbwise(&folder, "emit square.ll --as ll --lowering limb=u32 -o narrow.ll"));
    assert_eq!(exits(0, &mut limbwise(&folder, "test narrow.ll --json")).json()["passed"], 1);
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_22_runs_every_op_on_limbs() {
    run_on_limbs(&["65"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn exhaustive_llvm_22_runs_every_op_on_limbs_at_three_widths() {
    run_on_limbs(&["13", "65", "128"]);
}

fn run_on_limbs(widths: &[&str]) {
    let generate = &format!("gen --widths {} --inputs 4 --as ll", widths.join(","));
    let least = 167 * widths.len() as u64;
    let tests = exits(0, &mut limbwise(".", generate)).stdout;
    let folder = folder(&[("wide.ll", &tests)]);
    for (limb, bits) in [("u32", 32), ("u64", 64)] {
        let emit = format!("emit wide.ll --as ll --lowering limb={limb} -o narrow.ll");
        exits(0, &mut limbwise(&folder, &emit));
        let text = std::fs::read_to_string(folder.path().join("narrow.ll")).unwrap();
        let widths =
            text.split([' ', '(', ',']).filter_map(|it| it.strip_prefix('i')?.parse().ok());
        assert_eq!(widths.max(), Some::<u32>(bits));
        let summary =
            exits(0, &mut limbwise(&folder, "test narrow.ll --on llvm-jit --json")).json();
        assert_eq!(summary["passed"], text.matches("; run:").count());
        assert!(summary["passed"].as_u64() > Some(least), "{summary}");
    }
}
