//! `--fn`: a user's own field arithmetic, in three styles, with and without planted faults.
#![cfg(target_os = "linux")]

use std::process::Command;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::common::{Printed, exits, folder, limbwise};

/// Each file with its text, its modulus and its functions' specs.
const LIBRARIES: [(&str, &str, &str, &str); 3] = [
    (
        "special_prime.wgsl",
        include_str!("their_fields/special_prime.wgsl"),
        "secp256k1.p",
        "plus=overflowing_add minus=overflowing_sub at_least=ge product=widening_mul fold=reduce_mod \
         fe_add=add_mod fe_sub=sub_mod fe_neg=neg_mod fe_mul=mul_mod fe_square=square_mod",
    ),
    (
        "small_limbs.wgsl",
        include_str!("their_fields/small_limbs.wgsl"),
        "bn254.r",
        "add_into=overflowing_add take_away=overflowing_sub is_below=lt settle=reduce_mod \
         field_add=add_mod field_sub=sub_mod montgomery=mont_mul",
    ),
    (
        "highest_first.glsl",
        include_str!("their_fields/highest_first.glsl"),
        "p-256.p",
        "add256=overflowing_add sub256=overflowing_sub fp_add=add_mod fp_sub=sub_mod fp_mul=mont_mul fp_neg=neg_mod",
    ),
];
const SPECIAL_PRIME: &str = LIBRARIES[0].1;

#[derive(Deserialize)]
struct Fault {
    fault: String,
    file: String,
    function: String,
    right: String,
    wrong: String,
    input: Vec<String>,
}

fn faults() -> impl Iterator<Item = Fault> {
    include_str!("their_fields/faults.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
}

fn changed(text: &str, right: &str, wrong: &str) -> String {
    assert_eq!(text.matches(right).count(), 1, "{right}");
    text.replace(right, wrong)
}

impl Fault {
    fn planted(&self) -> tempfile::TempDir {
        let library = LIBRARIES.iter().find(|it| it.0 == self.file).unwrap();
        folder(&[(&self.file, &changed(library.1, &self.right, &self.wrong))])
    }

    fn options(&self) -> String {
        let (file, _, modulus, specs) = LIBRARIES.iter().find(|it| it.0 == self.file).unwrap();
        let spec =
            specs.split(' ').find(|it| it.starts_with(&format!("{}=", self.function))).unwrap();
        format!("--on polyfill:{file} --on vulkan --fn {spec} --modulus {modulus}")
    }
}

#[track_caller]
fn fuzz(status: i32, file: &str, text: &str, options: &str) -> Printed {
    exits(
        status,
        &mut limbwise(
            folder(&[(file, text)]).path(),
            &format!("fuzz --on polyfill:{file} --on vulkan --seed 1 {options}"),
        ),
    )
}

#[test]
#[ignore = "needs a Vulkan driver and glslang"]
fn auto_recognises_a_library_and_finds_nothing_in_it() {
    check_auto(&LIBRARIES[2..]);
}

#[test]
#[ignore = "needs a Vulkan driver and glslang"]
fn exhaustive_auto_recognises_three_styles() {
    check_auto(&LIBRARIES);
}

fn check_auto(libraries: &[(&str, &str, &str, &str)]) {
    for (file, text, modulus, specs) in libraries {
        let report = fuzz(
            0,
            file,
            text,
            &format!("--fn auto --json --programs {}", specs.split(' ').count()),
        )
        .json();
        let command = report["polyfill"]["command"].as_str().unwrap().replace('\'', "");
        let expected =
            format!("--fn {} --modulus {modulus} --results exact", specs.replace(' ', " --fn "));
        assert!(command.contains(&expected), "{report}");
    }
}

fn are_found(faults: impl Iterator<Item = Fault>, seeds: &[u32], programs: u32) {
    for fault in faults {
        for seed in seeds {
            let options =
                format!("fuzz {} --seed {seed} --programs {programs} --json", fault.options());
            let output = limbwise(fault.planted().path(), &options).output().unwrap();
            assert_eq!(
                output.status.code(),
                Some(1),
                "{} in {}: {output:?}",
                fault.fault,
                fault.function
            );
        }
    }
}

#[test]
#[ignore = "needs a Vulkan driver and glslang"]
fn planted_faults_are_found_in_each_style() {
    are_found(
        LIBRARIES.iter().map(|it| faults().find(|fault| fault.file == it.0).unwrap()),
        &[1],
        1,
    );
}

#[test]
#[ignore = "needs a Vulkan driver and glslang, and minutes"]
fn exhaustive_five_seeds_find_every_planted_fault_and_uniform_operands_miss_most() {
    are_found(faults(), &[1, 2, 3, 4, 5], 4);
    let found = faults().filter(is_found_by_a_million_uniform_rows).count();
    println!("uniform operands find {found} of {} faults", faults().count());
    assert!(found <= faults().count() / 2);
    for (file, text, ..) in LIBRARIES {
        fuzz(0, file, text, "--fn auto --results exact");
    }
}

/// Also checks that the fault's own input shows it.
fn is_found_by_a_million_uniform_rows(fault: &Fault) -> bool {
    use limbwise_fuzz::{Checked, Job, Triage, Variant};
    use limbwise_gpu::{
        Backend, PolyfillError, PolyfillFile, PolyfillSubject, Request, Runner, Wanted,
        WorkerCommand,
    };
    use limbwise_interp::{Batch, Value};

    let options = fault.options();
    let words = Vec::from_iter(options.split([' ', '=']).rev());
    let functions = vec![(fault.function.clone(), Wanted::named(words[2]).unwrap())];
    let request = Request { functions, modulus: words[0].parse().ok(), ..Request::default() };
    let runner = Runner::workers(WorkerCommand::new(crate::common::LIMBWISE).arg("worker"));
    let adapters = runner.adapters(Backend::Vulkan).unwrap();
    let files =
        [(fault.file.clone(), std::fs::read(fault.planted().path().join(&fault.file)).unwrap())];
    let file = PolyfillFile::read(&files, &request, || {
        Ok::<_, PolyfillError>((runner.clone(), adapters.clone()))
    })
    .unwrap();
    let (program, rng) = (file.programs().remove(0), &mut fastrand::Rng::with_seed(1));
    let mut subject = PolyfillSubject::new(runner, adapters[0].clone(), file.into());
    let mut fails = |inputs: &Batch| {
        let checked =
            Triage::default().check(&mut subject, Job::new(&program, inputs, &Variant::default()));
        matches!(checked.unwrap(), Checked::Found(_))
    };
    let own = program
        .parameter_widths()
        .zip(&fault.input)
        .map(|(width, text)| Value::parse(width, text).unwrap());
    assert!(fails(&Batch::of_row(&Vec::from_iter(own))), "{} in {}", fault.fault, fault.function);
    let mut uniform = || loop {
        // BN254's modulus has 254 bits.
        let words = [(); 4].map(|()| rng.u64(..));
        let words = [
            words[0],
            words[1],
            words[2],
            words[3] >> if fault.file.starts_with("small") { 2 } else { 0 },
        ];
        let value = Value::from_words(program.width(program.parameters()[0]), &words);
        if program.eval(&vec![value; fault.input.len()]).unwrap()[0].value().is_some() {
            break value;
        }
    };
    (0..32).any(|_| {
        fails(&Batch::of_rows(
            program.parameter_widths(),
            (0..1 << 15).map(|_| Vec::from_iter(fault.input.iter().map(|_| uniform()))),
        ))
    })
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn an_unreduced_result_is_a_note_unless_it_must_be_exact_and_its_finding_replays() {
    let folder =
        folder(&[("p.wgsl", &changed(SPECIAL_PRIME, "fe_sub(Fe(), a)", "minus(P, a).value"))]);
    let run = |status, line: &str| {
        exits(status, &mut limbwise(&folder, &format!("{line} --on vulkan"))).stdout
    };
    let text = run(0, "fuzz --on polyfill:p.wgsl --fn auto --programs 10");
    assert!(
        text.contains("note: fe_neg is right modulo p, but not always below it: (0x0) gives p"),
        "{text}"
    );
    assert!(text.contains("--results congruent") && text.contains("NOT CHECKED: mac: "), "{text}");
    let text = run(
        1,
        "fuzz --on polyfill:p.wgsl --fn fe_neg=neg_mod --fn fe_add=add_mod --modulus secp256k1 --programs 2",
    );
    assert!(
        text.contains("The result is off by p") && text.contains("p.wgsl:89: fe_neg as neg_mod"),
        "{text}"
    );
    let replay =
        text.lines().find_map(|line| line.trim().strip_prefix("replay: limbwise ")).unwrap();
    assert!(run(1, &replay.replace('\'', "")).contains("1 failed") && !replay.contains("fe_add"));
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_mistyped_modulus_and_an_overflowing_limb_are_named() {
    let mistyped = changed(SPECIAL_PRIME, "0xfffffc2fu", "0xfffff2cfu");
    let stderr = fuzz(
        0,
        "p.wgsl",
        &mistyped[..mistyped.find("fn fe_mul").unwrap()],
        "--fn auto --programs 8",
    )
    .stderr;
    assert!(stderr.contains("nearly equals secp256k1.p"), "{stderr}");
    let overflows = changed(
        LIBRARIES[1].1,
        "(*sum).limbs[i] = column & 8191u;",
        "(*sum).limbs[i] = select(column & 8191u, column, column == 16383u);",
    );
    let text = fuzz(1, "p.wgsl", &overflows, "--fn add_into=add --programs 1").stdout;
    assert!(text.contains("limb 1 overflows"), "{text}");
}

#[test]
#[ignore = "needs a Vulkan driver and glslang"]
fn several_files_a_spec_of_ones_own_and_spirv_are_taken() {
    let spec = "define i64 @mix(i64 %a, i32 %k) {\n%w = zext i32 %k to i64\n%r = xor i64 %a, %w\nret i64 %r\n}";
    let mix = "uvec2 mix64(uvec2 a, uint k) { return uvec2(flip(a.x, k), a.y); }\n";
    let whole = format!(
        "#version 450\nuint flip(uint a, uint b) {{ return a ^ b; }}\n{mix}void main() {{}}"
    );
    let folder = folder(&[
        ("spec.ll", spec),
        ("mix.glsl", mix),
        ("flip.glsl", "\u{feff}#version 310 es\r\nuint flip(uint a, uint b) { return a ^ b; }\r\n"),
        ("whole.comp", &whole),
        ("a.wgsl", "fn a() {}\n"),
        ("b.wgsl", "\n\nfn b() -> u32 { return nothing; }"),
    ]);
    exits(
        0,
        Command::new("glslangValidator")
            .args(["-V", "--keep-uncalled", "whole.comp"])
            .current_dir(&folder),
    );
    let run = |status, on| {
        exits(
            status,
            &mut limbwise(
                &folder,
                &format!("fuzz --on vulkan --fn mix64=spec.ll --programs 1 --on polyfill:{on}"),
            ),
        )
    };
    for on in ["mix.glsl --include flip.glsl", "comp.spv"] {
        assert!(run(0, on).stdout.contains("1 function passed"));
    }
    assert!(run(2, "mix.glsl").stderr.contains("mix.glsl:1: 'flip'"));
    assert!(run(2, "a.wgsl --include b.wgsl").stderr.contains("b.wgsl:3: error"));
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn what_cannot_be_checked_is_refused() {
    for (options, words) in [
        ("--fn fe_mul=mul_mod", "needs --modulus"),
        ("--fn fe_mul=times", "a spec is FILE.ll"),
        ("--fn absent=add", "no function `absent`"),
        ("--fn fe_neg=add", "does not fit add"),
        ("--fn fe_mul=mul_mod --modulus bls12-381", "the modulus has 381 bits"),
        ("--fn fe_mul=mont_mul --modulus 10", "an odd modulus"),
    ] {
        let stderr = fuzz(2, "p.wgsl", SPECIAL_PRIME, options).stderr;
        assert!(stderr.contains(words), "{options}: {stderr}");
    }
    let stderr = fuzz(
        2,
        "p.wgsl",
        "fn hash(a: vec2u, b: vec2u) -> vec2u { return a * 3u + b.yx; }",
        "--fn auto",
    )
    .stderr;
    assert!(stderr.contains("hash: it matches no spec"), "{stderr}");
}

#[test]
#[ignore = "needs Mesa 22's lavapipe and glslang"]
fn a_glsl_loop_that_mesa_22_cuts_short_is_no_finding() {
    let slow = "uint u32_not(uint a) { uint r = a; for (uint i = 0u; i < 70000u + (a & 1u); i++) r = i > 69000u ? ~a : a; return r; }";
    assert!(
        fuzz(2, "p.glsl", slow, "--programs 1")
            .stdout
            .contains("loop passes that this adapter allows")
    );
}

#[test]
#[ignore = "needs g++ and python3"]
fn the_documented_recipe_checks_msl_and_shrinks_only_the_inputs() {
    let page = include_str!("../docs/your-polyfill.md");
    let block =
        |language: &str| page.split("```").find_map(|block| block.strip_prefix(language)).unwrap();
    let field = "#include <metal_stdlib>
        struct Fe { uint limbs[2]; };
        Fe fe_mul(thread const Fe &a, thread const Fe &b) {
            ulong product = (unsigned __int128)as_type<ulong>(a) * as_type<ulong>(b) % 0xffffffff00000001;
            return as_type<Fe>(product == 7 ? 0 : product);
        }";
    let folder = folder(&[("field.metal", field), ("check.cpp", block("cpp\n"))]);
    let script = block("sh\n")
        .replace("limbwise fuzz", "\"$0\" fuzz --json --programs 2 --seed 1")
        .replace("secp256k1", "goldilocks");
    let mut shell = Command::new("sh");
    shell.env("EXAMPLES", concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/compilers/examples"));
    let report: Value =
        exits(1, shell.args(["-c", &script, crate::common::LIMBWISE]).current_dir(&folder)).json();
    assert_eq!(
        json!([report["findings"][0]["function"], report["findings"][0]["ops"].as_u64() > Some(3)]),
        json!(["fe_mul", true])
    );
}

#[test]
#[ignore = "needs lavapipe"]
fn correct_code_is_not_blamed_for_a_wrong_guess_about_it() {
    let highest_first = "alias U = vec2<u32>;
        struct Wide { lo: U, hi: U }
        fn less(a: U, b: U) -> bool { return a.x < b.x || (a.x == b.x && a.y < b.y); }
        fn halves(a: U, b: U) -> Wide { return Wide(a, b); }
        fn copy(a: U) -> U { return a; }";
    let join = "define i128 @halves(i64 %lo, i64 %hi) {
        %low = zext i64 %lo to i128\n%high = zext i64 %hi to i128\n%moved = shl i128 %high, 64
        %r = or i128 %low, %moved\nret i128 %r\n}";
    let folder = folder(&[("own.wgsl", highest_first), ("join.ll", join)]);
    let fuzz = |options: &str| {
        let fuzz = format!(
            "fuzz --on polyfill:own.wgsl --on vulkan:llvmpipe --programs 2 --json {options}"
        );
        exits(0, &mut limbwise(&folder, &fuzz)).json()["subjects"][0]["functions"]["passed"]
            .to_string()
    };
    assert!(fuzz("--fn less=lt").contains("less"));
    assert!(
        fuzz("--fn halves=join.ll --limb-order highest-first --limb-bits 32").contains("halves")
    );
    assert!(!fuzz("--fn auto --modulus goldilocks --results exact").contains("copy"));
}
