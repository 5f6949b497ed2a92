//! SPIR-V as we write it, and as others do.

use std::process::Command;

use arbitrary::Unstructured;
use fastrand::Rng;
use limbwise_formats::{SpirvError, from_spirv, to_spirv};
use limbwise_fuzz::{Generator, Ops, check_refinement, generate_inputs};
use limbwise_interp::{Flags, Op, Program, Value, Width};
use spirv::{Capability, Decoration, GlslStd450Op as Glsl, Op as S, OpenclStd100Op as OpenCl};

type Code = Vec<(S, Vec<u32>)>;

fn generated(generator: &Generator, seed: u64) -> Program {
    let mut bytes = [0; 2048];
    Rng::with_seed(seed).fill(&mut bytes);
    generator.program(&mut Unstructured::new(&bytes)).renamed(format!("p{seed}"))
}

fn single_ops(width: Width) -> impl Iterator<Item = Program> {
    let targets = [None, Some(Width::BOOL), Width::new(16).ok(), Width::new(64).ok()];
    let all = Op::ALL.iter().flat_map(move |op| targets.map(|target| (*op, target)));
    let programs = all.filter_map(move |(op, to)| Program::of_op(op, Flags::NONE, width, to).ok());
    programs.enumerate().map(move |(at, program)| program.renamed(format!("{width}_{at}")))
}

fn read_one(bytes: &[u8]) -> Result<Program, SpirvError> {
    from_spirv(bytes)?.remove(0).program
}

/// Gives how many values were compared.
fn round_trip(program: Program) -> u64 {
    let back = read_one(&to_spirv(std::slice::from_ref(&program)).unwrap()).unwrap();
    let refinement = check_refinement(&program, &back, 16, 1).unwrap();
    assert_eq!(refinement.counterexample, None, "{program}\n{back}");
    let inputs = generate_inputs(&program, 16, 2);
    let [before, after] = [&program, &back].map(|it| it.eval_batch_choosing(&inputs, 0).unwrap());
    assert!((0..inputs.rows()).all(|row| before.is_ub(row) || !after.is_ub(row)), "{program}");
    refinement.compared
}

#[test]
fn programs_keep_their_values_and_gain_no_undefined_behaviour() {
    let programs = (0..400).map(|seed| generated(&Generator::default(), seed));
    let widths = [1, 2, 13, 32, 65].map(|bits| Width::new(bits).unwrap());
    let compared: u64 =
        programs.chain(widths.into_iter().flat_map(single_ops)).map(round_trip).sum();
    assert!(compared > 10_000, "{compared}");
}

#[test]
fn literals_come_back_at_every_width() {
    let mut rng = Rng::with_seed(1);
    for width in Width::all() {
        let value = Value::from_words(width, &[(); 16].map(|()| rng.u64(..)));
        let decimal = value.to_signed_decimal();
        let program = format!("define {width} @f() {{ ret {width} {decimal} }}").parse().unwrap();
        let back = read_one(&to_spirv(&[program]).unwrap()).unwrap();
        assert_eq!(back.eval(&[]).unwrap()[0].value(), Some(value));
    }
}

#[test]
fn a_wide_literal_is_written_low_word_first_with_the_extension() {
    let program = "define i96 @f() { ret i96 18446744073709551620 }".parse().unwrap();
    let bytes = to_spirv(&[program]).unwrap();
    let holds = |part: &[u8]| bytes.windows(part.len()).any(|window| window == part);
    assert!(holds(&to_bytes(&[6 << 16 | 43, 1, 5, 4, 0, 1])));
    assert!(holds(&to_bytes(&[2 << 16 | 17, 5844])));
    assert!(holds(b"SPV_INTEL_arbitrary_precision_integers\0"));
}

#[test]
fn names_survive_in_either_byte_order() {
    let text = "define i7 @\"two wörds\"(i7 %x) {\n  %sum = add i7 %x, 1\n  ret i7 %sum\n}\n";
    let program: Program = text.parse().unwrap();
    let mut bytes = to_spirv(std::slice::from_ref(&program)).unwrap();
    assert_eq!(read_one(&bytes).unwrap().to_string(), program.to_string());
    bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    assert_eq!(read_one(&bytes).unwrap().to_string(), program.to_string());
}

#[test]
#[ignore = "needs spirv-val"]
fn spirv_val_accepts_what_we_write_at_the_widths_that_it_knows() {
    let generator = Generator::new(&"1,8,16,32,64".parse().unwrap(), &Ops::default()).unwrap();
    let widths = [1, 8, 32, 64].map(|bits| Width::new(bits).unwrap());
    let programs = (0..200).map(|seed| generated(&generator, seed));
    let programs: Vec<_> = programs.chain(widths.into_iter().flat_map(single_ops)).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, to_spirv(&programs).unwrap()).unwrap();
    let output = Command::new("spirv-val").arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn string(text: &str) -> Vec<u32> {
    let bytes = [text.as_bytes(), &[0; 4]].concat();
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn assemble(code: &[(S, Vec<u32>)]) -> Vec<u8> {
    let mut words = vec![spirv::MAGIC_NUMBER, 0x10400, 0, 1000, 0];
    for (op, operands) in code {
        words.push((operands.len() as u32 + 1) << 16 | *op as u32);
        words.extend(operands);
    }
    to_bytes(&words)
}

const BOOL: u32 = 1;
const I8: u32 = 2;
const I32: u32 = 3;
const PAIR: u32 = 4;
const OPENCL: u32 = 5;
const GLSL: u32 = 6;
const OWN: u32 = 7;
const A: u32 = 21;
const B: u32 = 22;
const C: u32 = 23;
const RESULT: u32 = 30;

fn prelude() -> Code {
    vec![
        (S::Capability, vec![Capability::ArbitraryPrecisionIntegersALTERA as u32]),
        (S::Extension, string("SPV_ALTERA_arbitrary_precision_integers")),
        (S::ExtInstImport, [vec![OPENCL], string("OpenCL.std")].concat()),
        (S::ExtInstImport, [vec![GLSL], string("GLSL.std.450")].concat()),
        (S::TypeBool, vec![BOOL]),
        (S::TypeInt, vec![I8, 8, 0]),
        (S::TypeInt, vec![I32, 32, 0]),
        (S::TypeStruct, vec![PAIR, I8, I8]),
    ]
}

/// A function of `A`, `B` and so on that returns `RESULT`.
fn function(id: u32, result: u32, parameters: &[u32], body: Code) -> Code {
    let parameters =
        parameters.iter().zip(A..).map(|(ty, id)| (S::FunctionParameter, vec![*ty, id]));
    let start = [(S::Function, vec![result, id, 0, 0])].into_iter().chain(parameters);
    let end = [(S::ReturnValue, vec![RESULT]), (S::FunctionEnd, vec![])];
    start.chain([(S::Label, vec![29])]).chain(body).chain(end).collect()
}

fn read(parts: &[Code]) -> Result<Program, SpirvError> {
    read_one(&assemble(&[prelude(), parts.concat()].concat()))
}

fn call(program: &Program, arguments: &[i64]) -> String {
    let value = |(width, number): (Width, &i64)| Value::from_u64(width, *number as u64);
    let arguments: Vec<_> = program.parameter_widths().zip(arguments).map(value).collect();
    let outcomes = program.eval(&arguments).unwrap().into_iter();
    let shown = outcomes.map(|it| it.value().map_or(it.to_string(), |it| it.to_signed_decimal()));
    shown.collect::<Vec<_>>().join(" ")
}

/// One instruction on arguments of these types.
fn apply(op: S, result: u32, head: &[u32], types: &[u32]) -> Result<Program, SpirvError> {
    let operands = [&[result, RESULT], head, &[A, B, C, C + 1][..types.len()]].concat();
    read(&[function(20, result, types, vec![(op, operands)])])
}

#[test]
fn core_instructions_mean_what_the_specification_says() {
    type Types = &'static [u32];
    let cases: &[(S, u32, Types, &[i64], &str)] = &[
        (S::SMod, I8, &[I8, I8], &[-7, 3], "2"),
        (S::SRem, I8, &[I8, I8], &[-7, 3], "-1"),
        (S::UMod, I8, &[I8, I8], &[-7, 10], "9"),
        (S::SDiv, I8, &[I8, I8], &[-128, -1], "ub"),
        (S::SNegate, I8, &[I8], &[5], "-5"),
        (S::Not, I8, &[I8], &[5], "-6"),
        (S::LogicalNot, BOOL, &[BOOL], &[1], "0"),
        (S::ShiftLeftLogical, I8, &[I8, I32], &[3, 2], "12"),
        (S::ShiftLeftLogical, I8, &[I8, I32], &[3, 256], "unspecified"),
        (S::ShiftRightArithmetic, I32, &[I32, I8], &[-64, 3], "-8"),
        (S::ShiftRightLogical, I8, &[I8, I8], &[1, 8], "unspecified"),
        (S::BitFieldSExtract, I32, &[I32, I8, I8], &[0x60, 4, 3], "-2"),
        (S::BitFieldUExtract, I8, &[I8, I32, I32], &[0x60, 4, 3], "6"),
        (S::BitFieldUExtract, I8, &[I8, I32, I32], &[0x60, 6, 3], "unspecified"),
        (S::BitFieldInsert, I8, &[I8, I8, I32, I32], &[1, 7, 2, 2], "13"),
        (S::BitReverse, I8, &[I8], &[2], "64"),
        (S::BitCount, I8, &[I32], &[-1], "32"),
        (S::IAddCarry, PAIR, &[I8, I8], &[-1, 3], "2 1"),
        (S::ISubBorrow, PAIR, &[I8, I8], &[1, 3], "-2 1"),
        (S::UMulExtended, PAIR, &[I8, I8], &[-1, 3], "-3 2"),
        (S::SMulExtended, PAIR, &[I8, I8], &[-1, 3], "-3 -1"),
    ];
    for (op, result, types, arguments, expected) in cases {
        assert_eq!(call(&apply(*op, *result, &[], types).unwrap(), arguments), *expected, "{op:?}");
    }
}

#[test]
fn extended_instructions_do_too() {
    let opencl = |op: OpenCl| [OPENCL, op as u32];
    let glsl = |op: Glsl| [GLSL, op as u32];
    let cases: &[([u32; 2], &[i64], &str)] = &[
        (opencl(OpenCl::s_abs), &[-128], "-128"),
        (opencl(OpenCl::u_abs), &[-3], "-3"),
        (opencl(OpenCl::s_abs_diff), &[-100, 100], "-56"),
        (opencl(OpenCl::u_abs_diff), &[-100, 100], "56"),
        (opencl(OpenCl::s_add_sat), &[100, 100], "127"),
        (opencl(OpenCl::u_sub_sat), &[1, 2], "0"),
        (opencl(OpenCl::clz), &[0], "8"),
        (opencl(OpenCl::ctz), &[12], "2"),
        (opencl(OpenCl::rotate), &[-127, 9], "3"),
        (opencl(OpenCl::bitselect), &[0b1100, 0b1010, 0b0110], "10"),
        (opencl(OpenCl::u_mad_hi), &[-1, 3, 5], "7"),
        (opencl(OpenCl::s_clamp), &[-9, -2, 4], "-2"),
        (glsl(Glsl::UClamp), &[-9, 2, 4], "4"),
        (glsl(Glsl::UClamp), &[3, 4, 2], "unspecified"),
        (glsl(Glsl::SSign), &[-9], "-1"),
        (glsl(Glsl::SSign), &[9], "1"),
        (glsl(Glsl::FindILsb), &[12], "2"),
        (glsl(Glsl::FindILsb), &[0], "-1"),
        (glsl(Glsl::FindUMsb), &[0], "-1"),
        (glsl(Glsl::FindUMsb), &[-1], "7"),
        (glsl(Glsl::FindSMsb), &[-1], "-1"),
        (glsl(Glsl::FindSMsb), &[-9], "3"),
    ];
    for (head, arguments, expected) in cases {
        let program = apply(S::ExtInst, I8, head, &[I8; 3][..arguments.len()]).unwrap();
        assert_eq!(call(&program, arguments), *expected, "{head:?}");
    }
}

#[test]
fn a_broken_wrap_decoration_is_undefined_behaviour() {
    let decoration = vec![(S::Decorate, vec![RESULT, Decoration::NoSignedWrap as u32])];
    let add = function(20, I8, &[I8, I8], vec![(S::IAdd, vec![I8, RESULT, A, B])]);
    let program = read(&[decoration, add]).unwrap();
    assert_eq!([call(&program, &[-1, 2]), call(&program, &[127, 1])], ["1", "ub"]);
}

#[test]
fn decorations_apply_through_a_group() {
    let grouped = |decoration: Decoration| {
        vec![
            (S::Decorate, vec![OWN, decoration as u32]),
            (S::DecorationGroup, vec![OWN]),
            (S::GroupDecorate, vec![OWN, RESULT]),
        ]
    };
    let add = function(20, I8, &[I8, I8], vec![(S::IAdd, vec![I8, RESULT, A, B])]);
    let program = read(&[grouped(Decoration::NoSignedWrap), add]).unwrap();
    assert_eq!([call(&program, &[-1, 2]), call(&program, &[127, 1])], ["1", "ub"]);
    let narrow = function(20, I8, &[I32], vec![(S::UConvert, vec![I8, RESULT, A])]);
    let error = read(&[grouped(Decoration::SaturatedConversion), narrow]).unwrap_err();
    assert_eq!(error, SpirvError::Unsupported("SaturatedConversion".into()));
}

#[test]
fn calls_vectors_and_variables_become_scalars() {
    let (vector, to_vector, to_i8, one, both, callee) = (10, 11, 12, 13, 14, 19);
    let globals = vec![
        (S::TypeVector, vec![vector, I8, 2]),
        (S::TypePointer, vec![to_vector, 7, vector]),
        (S::TypePointer, vec![to_i8, 7, I8]),
        (S::Constant, vec![I8, one, 1]),
        (S::ConstantComposite, vec![vector, both, one, one]),
    ];
    let caller = vec![
        (S::Variable, vec![to_vector, 40, 7, both]),
        (S::FunctionCall, vec![I8, 41, callee, 40, A]),
        (S::Branch, vec![42]),
        (S::Label, vec![42]),
        (S::Load, vec![vector, 43, 40]),
        (S::IAdd, vec![vector, 44, 43, both]),
        (S::CompositeInsert, vec![vector, RESULT, 41, 44, 0]),
    ];
    let swap = vec![
        (S::AccessChain, vec![to_i8, 50, A, one]),
        (S::Load, vec![I8, RESULT, 50]),
        (S::Store, vec![50, B]),
    ];
    let functions =
        [function(20, vector, &[I8], caller), function(callee, I8, &[to_vector, I8], swap)];
    assert_eq!(call(&read(&[globals, functions.concat()]).unwrap(), &[40]), "1 41");
}

#[test]
fn only_the_branch_that_is_taken_has_any_effect() {
    let (to_i8, zero, nine) = (10, 11, 12);
    let globals = vec![
        (S::TypePointer, vec![to_i8, 7, I8]),
        (S::ConstantNull, vec![I8, zero]),
        (S::Constant, vec![I8, nine, 9]),
    ];
    let body = vec![
        (S::Variable, vec![to_i8, 40, 7, nine]),
        (S::IEqual, vec![BOOL, 41, B, zero]),
        (S::BranchConditional, vec![41, 62, 60]),
        (S::Label, vec![60]),
        (S::UDiv, vec![I8, 42, A, B]),
        (S::Store, vec![40, B]),
        (S::BranchConditional, vec![C, 61, 62]),
        (S::Label, vec![61]),
        (S::CompositeConstruct, vec![PAIR, 43, nine, nine]),
        (S::ReturnValue, vec![43]),
        (S::Label, vec![63]),
        (S::Unreachable, vec![]),
        (S::Label, vec![62]),
        (S::Phi, vec![I8, 44, A, 29, 42, 60]),
        (S::Load, vec![I8, 45, 40]),
        (S::CompositeConstruct, vec![PAIR, RESULT, 44, 45]),
    ];
    let program = read(&[globals, function(20, PAIR, &[I8, I8, BOOL], body)]).unwrap();
    let results = [[7, 0, 1], [7, 2, 0], [7, 2, 1]].map(|arguments| call(&program, &arguments));
    assert_eq!(results, ["7 9", "3 2", "9 9"]);
}

fn literal(bits: u32, signedness: u32, words: &[u32]) -> Result<String, String> {
    let constant = (S::Constant, [&[OWN, RESULT], words].concat());
    let globals = vec![(S::TypeInt, vec![OWN, bits, signedness]), constant];
    let program = read(&[globals, function(20, OWN, &[], vec![])]);
    program.map(|program| call(&program, &[])).map_err(|error| error.to_string())
}

#[test]
fn a_literal_has_just_its_words_and_no_stray_bits() {
    let malformed = |rule: &str| Err(format!("malformed SPIR-V: an {rule}"));
    assert_eq!(literal(96, 0, &[4, 0, 1]).unwrap(), "18446744073709551620");
    assert_eq!(literal(96, 0, &[4, 0, 0, 0]), malformed("i96 literal has 4 words, not 3"));
    assert_eq!(literal(96, 0, &[4, 0]), malformed("i96 literal has 2 words, not 3"));
    for (bits, signedness, words) in
        [(13, 0, &[0x1fff][..]), (13, 1, &[!0]), (33, 1, &[!0, !0]), (33, 1, &[!0, 1])]
    {
        assert_eq!(literal(bits, signedness, words).unwrap(), "-1");
    }
    for (bits, signedness, words) in [(13, 0, &[!0][..]), (13, 1, &[0x1fff]), (33, 0, &[0, 2])] {
        let stray = malformed(&format!("i{bits} literal has wrong bits above its width"));
        assert_eq!(literal(bits, signedness, words), stray);
    }
    assert_eq!(literal(1025, 0, &[0; 33]).unwrap_err(), "an integer of 1025 bits is not supported");
}

#[test]
fn missing_capabilities_and_wrong_types_are_malformed() {
    let rule = |result: Result<Program, SpirvError>| match result {
        Err(SpirvError::Malformed(rule)) => rule,
        other => panic!("{other:?}"),
    };
    let identity = function(20, I8, &[I8], vec![(S::CopyObject, vec![I8, RESULT, A])]);
    let without = |at| {
        let mut code = [prelude(), identity.clone()].concat();
        code.remove(at);
        rule(read_one(&assemble(&code)))
    };
    assert_eq!(without(0), "OpTypeInt 8 lacks the capability Int8");
    assert!(without(1).contains("lacks the extension"));
    let unused = vec![(S::TypeInt, vec![OWN, 64, 0])];
    assert_eq!(rule(read(&[unused, identity.clone()])), "OpTypeInt 64 lacks the capability Int64");
    let kernel = vec![(S::Capability, vec![Capability::Kernel as u32])];
    let reverse = function(20, I8, &[I8], vec![(S::BitReverse, vec![I8, RESULT, A])]);
    assert!(rule(read(&[kernel, reverse])).contains("BitInstructions"));
    assert_eq!(rule(apply(S::UConvert, I8, &[], &[I8])), "OpUConvert cannot take (i8) and give i8");
    assert!(rule(apply(S::SDiv, BOOL, &[], &[BOOL, BOOL])).starts_with("OpSDiv cannot"));
    assert!(rule(apply(S::IAdd, I8, &[], &[I8, I32])).starts_with("OpIAdd cannot"));
}

#[test]
fn what_is_outside_the_subset_spoils_only_its_function() {
    let float = vec![(S::TypeFloat, vec![OWN, 32])];
    let convert = function(18, I8, &[OWN], vec![(S::ConvertFToU, vec![I8, RESULT, A])]);
    let branch = function(19, I8, &[BOOL], vec![(S::Branch, vec![29])]);
    let negate = function(20, I8, &[I8], vec![(S::SNegate, vec![I8, RESULT, A])]);
    let functions = from_spirv(&assemble(&[prelude(), float, convert, branch, negate].concat()));
    let errors = functions.unwrap().into_iter().map(|function| function.program.err());
    let unsupported = |what: &str| Some(SpirvError::Unsupported(what.to_owned()));
    let expected = [unsupported("OpTypeFloat"), unsupported("a backward branch"), None];
    assert_eq!(errors.collect::<Vec<_>>(), expected);
}

#[test]
fn recursion_and_exponential_growth_are_refused() {
    let calls_twice = |id, callee| {
        let calls = [[I8, 40, callee, A], [I8, RESULT, callee, 40]];
        function(id, I8, &[I8], calls.map(|call| (S::FunctionCall, call.to_vec())).into())
    };
    let leaf = function(130, I8, &[I8], vec![(S::Not, vec![I8, RESULT, A])]);
    let tree: Vec<_> = (100..130).map(|id| calls_twice(id, id + 1)).chain([leaf]).collect();
    let nested = (100..160).map(|id| (S::TypeStruct, vec![id + 1, id, id]));
    let nested = [(S::TypeStruct, vec![100, I8])].into_iter().chain(nested).collect();
    let circle = vec![(S::ConstantComposite, vec![PAIR, RESULT, RESULT, RESULT])];
    for (parts, cause) in [
        (vec![calls_twice(20, 20)], "deep"),
        (tree, "grows"),
        (vec![nested, function(20, 160, &[], vec![])], "more than 1024"),
        (vec![circle, function(20, PAIR, &[], vec![])], "deep"),
    ] {
        assert!(matches!(read(&parts), Err(SpirvError::Unsupported(what)) if what.contains(cause)));
    }
}

#[test]
fn damaged_modules_never_panic() {
    let (mut rng, mut outcomes) = (Rng::with_seed(7), [0; 2]);
    for seed in 0..40 {
        let intact = to_spirv(&[generated(&Generator::default(), seed)]).unwrap();
        for _ in 0..150 {
            let mut bytes = intact.clone();
            for _ in 0..rng.usize(1..4) {
                let at = rng.usize(..bytes.len() / 4) * 4 + [0, 0, 0, 1, 2, 3][rng.usize(..6)];
                bytes[at] = if rng.bool() { rng.u8(..) } else { rng.u8(..16) };
            }
            bytes.truncate(rng.usize(..8 * intact.len()));
            let functions = from_spirv(&bytes).unwrap_or_default();
            outcomes[usize::from(functions.iter().any(|it| it.program.is_ok()))] += 1;
        }
    }
    assert!(outcomes.iter().all(|count| *count > 100), "{outcomes:?}");
}
