use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use arbitrary::Unstructured;
use limbwise_fuzz::{Generator, Ops, RestrictionError, Widths, generate_inputs};
use limbwise_interp::{Definition, Flags, Instruction, Op, Program, ValueId, Width};

fn programs(generator: &Generator, count: usize) -> impl Iterator<Item = Program> {
    let mut rng = fastrand::Rng::with_seed(7);
    (0..count).map(move |_| {
        let mut bytes = [0; 1024];
        rng.fill(&mut bytes);
        generator.program(&mut Unstructured::new(&bytes))
    })
}

fn restricted(widths: &str, ops: &str) -> Result<Generator, RestrictionError> {
    Generator::new(&widths.parse()?, &ops.parse()?)
}

#[test]
fn any_bytes_give_a_program_that_prints_and_parses() {
    let (generator, mut rng) = (Generator::default(), fastrand::Rng::with_seed(1));
    let constant = (0..=255).map(|byte| vec![byte; 600]);
    let random = (0..1500).map(|length| (0..length % 300).map(|_| rng.u8(..)).collect());
    for bytes in constant.chain(random) {
        let text = generator.program(&mut Unstructured::new(&bytes)).to_string();
        assert_eq!(text, generator.program(&mut Unstructured::new(&bytes)).to_string());
        let parsed: Program = text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"));
        assert!((1..=48).contains(&parsed.instructions().len()), "{text}");
    }
}

#[test]
fn most_results_are_defined_and_most_programs_vary() {
    const PROGRAMS: usize = 2000;
    const ROWS: usize = 256;
    let (mut results, mut defined, mut varied) = (0, 0, 0);
    for (seed, program) in (0..).zip(programs(&Generator::default(), PROGRAMS)) {
        let outcomes = program.eval_batch(&generate_inputs(&program, ROWS, seed)).unwrap();
        let values = |column| {
            let outcomes = &outcomes;
            (0..outcomes.rows()).filter_map(move |row| outcomes.words(row, column))
        };
        // Rows that could not be found count as undefined.
        results += ROWS * outcomes.columns();
        defined += (0..outcomes.columns()).map(|column| values(column).count()).sum::<usize>();
        varied += usize::from(values(0).collect::<HashSet<_>>().len() > 1);
    }
    println!("{defined} of {results} results defined, {varied} of {PROGRAMS} programs vary");
    assert!(defined * 100 >= results * 90 && defined < results);
    assert!(varied * 100 >= PROGRAMS * 80);
}

#[test]
fn every_op_flag_and_sort_of_operand_appears_and_nothing_is_dead() {
    let (mut ops, mut flags, mut widths) = (BTreeSet::new(), HashSet::new(), BTreeSet::new());
    let mut operands = HashSet::new();
    for program in programs(&Generator::default(), 4000) {
        let mut used: HashSet<_> = program.results().iter().collect();
        for instruction in program.instructions().iter().rev() {
            assert!(instruction.results().iter().any(|result| used.contains(result)), "{program}");
            used.extend(instruction.operands());
            ops.insert(instruction.op());
            flags.extend(instruction.flags().iter());
            widths.insert(instruction.width());
            for (side, operand) in instruction.operands().iter().take(2).enumerate() {
                operands.insert((side, std::mem::discriminant(program.definition(*operand))));
            }
        }
        assert!(program.parameters().iter().all(|parameter| used.contains(parameter)));
        assert!(matches!(program.definition(program.results()[0]), Definition::Result { .. }));
    }
    assert_eq!(Vec::from_iter(ops), Op::ALL);
    let all_flags: Flags = Op::ALL.iter().flat_map(|op| op.flags().iter()).collect();
    assert_eq!(Flags::from_iter(flags), all_flags);
    assert!(Width::boundaries().all(|width| widths.contains(&width)) && widths.len() > 300);
    assert_eq!(operands.len(), 2 * 5, "parameter, literal, poison, undef and result, on each side");
}

/// How many of 10,000 programs have an instruction that fits.
fn occurrences(fits: impl Fn(&Program, &Instruction) -> bool) -> usize {
    static SAMPLE: LazyLock<Vec<Program>> =
        LazyLock::new(|| programs(&Generator::default(), 10_000).collect());
    SAMPLE.iter().filter(|program| program.instructions().iter().any(|i| fits(program, i))).count()
}

/// The operands of the instruction behind a value, if it has this op.
fn made_by(program: &Program, value: ValueId, op: Op) -> Option<&[ValueId]> {
    let Definition::Result { instruction, .. } = program.definition(value) else { return None };
    let instruction = &program.instructions()[*instruction];
    (instruction.op() == op).then_some(instruction.operands())
}

/// The first operand of such an instruction, and its second as a number if that is a literal.
fn with_literal(program: &Program, value: ValueId, op: Op) -> Option<(ValueId, u64)> {
    let operands = made_by(program, value, op)?;
    let Definition::Literal(literal) = program.definition(operands[1]) else { return None };
    Some((operands[0], literal.to_u64()?))
}

#[test]
fn an_idiom_appears_in_each_of_its_spellings() {
    for join in [Op::Or, Op::Add, Op::Xor] {
        let is_rotate = |program: &Program, instruction: &Instruction| {
            let halves = made_by(program, instruction.results()[0], join)?;
            let (x, left) = with_literal(program, halves[0], Op::Shl)?;
            let (y, right) = with_literal(program, halves[1], Op::Lshr)?;
            Some(x == y && left + right == u64::from(instruction.width().bits()))
        };
        assert!(occurrences(|program, i| is_rotate(program, i) == Some(true)) > 0, "{join}");
    }
}

#[test]
fn a_count_meets_its_mask() {
    let is_masked_shift = |program: &Program, instruction: &Instruction| {
        let (shifted, mask) = with_literal(program, instruction.results()[0], Op::And)?;
        let (_, count) = with_literal(program, shifted, Op::Lshr)?;
        let bits = u64::from(mask.trailing_ones());
        let is_related = [bits, u64::from(instruction.width().bits()) - bits].contains(&count);
        Some(is_related && mask.count_ones() == mask.trailing_ones())
    };
    let found = occurrences(|program, i| is_masked_shift(program, i) == Some(true));
    assert!(found >= 15, "{found}");
}

#[test]
fn the_machine_widths_mix() {
    let found = occurrences(|_, instruction| {
        let bits = (instruction.width().bits(), instruction.target().map(Width::bits));
        matches!(bits, (32, Some(64)) | (64, Some(32)))
    });
    assert!(found >= 1000, "{found}");
}

#[test]
fn a_pack_is_machine_sized_and_mostly_defined() {
    let (generator, mut results, mut defined) = (Generator::default(), 0, 0);
    for (program, inputs) in (0..20).map(|seed| generator.pack(seed).unwrap()) {
        assert!(program.results().len() >= 6);
        assert!(program.values().all(|value| program.width(value).bits() <= 64));
        let outcomes = program.eval_batch(&inputs).unwrap();
        for outcome in (0..inputs.rows()).flat_map(|row| outcomes.row(row)) {
            results += 1;
            defined += usize::from(outcome.value().is_some());
        }
    }
    assert!(defined * 100 >= results * 90, "{defined} of {results}");
}

#[test]
fn programs_keep_to_their_restrictions() {
    let all_ops = Op::ALL.iter().map(|op| op.name()).collect::<Vec<_>>().join(",");
    let lists = [&all_ops, "add,mul,icmp", "sdiv,select", "shl,bfi,urem", "zext,trunc,ucmp"];
    for bits in [&[1, 2][..], &[3], &[64], &[32, 512], &[1023, 1024]] {
        for list in lists {
            let widths: Widths = bits.iter().map(|bits| Width::new(*bits).unwrap()).collect();
            let generator = Generator::new(&widths, &list.parse().unwrap()).unwrap();
            for program in programs(&generator, 60) {
                for instruction in program.instructions() {
                    let name = instruction.op().name();
                    assert!(list.split(',').any(|item| name.starts_with(item)), "{program}");
                    let mut types = instruction.target().into_iter().chain([instruction.width()]);
                    assert!(types.all(|width| bits.contains(&width.bits())), "{program}");
                }
            }
        }
    }
}

#[test]
fn each_op_can_be_generated_alone_with_defined_results() {
    for op in Op::ALL {
        let generator = Generator::new(&Widths::default(), &Ops::from_iter([*op])).unwrap();
        assert_eq!(generator.ops(), [*op].into());
        let defined = programs(&generator, 20).filter(|program| {
            assert!(program.instructions().iter().all(|instruction| instruction.op() == *op));
            let outcomes = program.eval_batch(&generate_inputs(program, 32, 0)).unwrap();
            (0..outcomes.rows()).any(|row| outcomes.words(row, 0).is_some())
        });
        assert!(defined.count() >= 15, "{op}");
    }
}

#[test]
fn lists_are_read_as_people_write_them() {
    assert_eq!(" i8 - 10, 256,".parse::<Widths>(), "8,9,10,256".parse());
    assert_eq!("1-1024".parse(), Ok(Widths::default()));
    assert_eq!(restricted("8", "icmp, add").unwrap().ops().len(), 11);
    assert_eq!(restricted("8", "umul,zext").unwrap().ops(), [Op::UmulOverflow].into());
}

#[test]
fn bad_restrictions_name_their_cause() {
    for item in ["0", "1025", "1-2000", "64-1", "-8", "8-", "wide", "99999999999"] {
        assert_eq!(item.parse::<Widths>(), Err(RestrictionError::NotWidths(item.into())));
    }
    assert_eq!(" , ".parse::<Widths>(), Err(RestrictionError::Empty));
    assert_eq!("add,ad".parse::<Ops>(), Err(RestrictionError::UnknownOp("ad".into())));
    for (widths, op) in [("32", "zext"), ("32", "trunc"), ("1-15", "bswap"), ("1", "scmp")] {
        let error = restricted(widths, op).unwrap_err();
        assert_eq!(error, RestrictionError::NothingToGenerate(vec![op.parse().unwrap()]));
    }
}
