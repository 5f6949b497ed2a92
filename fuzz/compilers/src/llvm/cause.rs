//! What shows two of LLVM's failures to be one bug.

use std::collections::BTreeSet;

use limbwise_fuzz::{Answer, Cause, Kind, Variant};

/// Deeper frames are the pass manager's, or depend on how far a recursion went.
const FRAMES: usize = 12;
/// These only move values.
const PLUMBING: [&str; 8] = [
    "getelementptr",
    "load",
    "phi",
    "insertvalue",
    "extractvalue",
    "insertelement",
    "alloca",
    "define",
];

/// A pass that made one function of another.
pub(super) fn of_rewrite(pass: &str, before: &str, after: &str) -> Cause {
    let (before, after) = (instructions(before), instructions(after));
    let shared = format!("{pass} {:?} {:?}", kinds(&before), kinds(&after));
    Cause::new(
        &shared,
        Some(&format!("{pass} {before:?} {after:?}")),
        "the same rewrite, up to widths and mirror images",
    )
}

/// `module` is the reduced function, `choices` what it needs, and `stderr` what the tool printed.
pub(super) fn of_failure(
    subject: &str,
    module: &str,
    choices: &Variant,
    answer: &Answer,
    stderr: &str,
) -> Cause {
    let (gist, instructions) = (answer.gist(), instructions(module));
    // A code generator splits what fits no register, which is other code of its own.
    let is_split = module
        .split(|c: char| !c.is_alphanumeric())
        .any(|word| word.strip_prefix('i').and_then(|bits| bits.parse().ok()) > Some(64_u32));
    let setting = format!("{subject} {choices} {gist:?} {is_split}");
    let reduced = format!("{setting} {instructions:?}");
    // The verifier stops every broken module in one place.
    let stack = frames(stderr)
        .filter(|_| !stderr.contains("Broken module") && !stderr.contains("Broken function"));
    match (stack, &gist) {
        (Some(stack), _) => {
            Cause::new(&format!("{gist:?} {stack}"), Some(&reduced), "the same crash stack")
        }
        (None, Some((Kind::Malformed, words)))
            if words.iter().any(|word| word.starts_with("Op")) =>
        {
            Cause::new(
                &format!("{gist:?}"),
                Some(&reduced),
                "the same failing statement, which breaks the same rule",
            )
        }
        _ => Cause::new(
            &format!("{setting} {:?}", kinds(&instructions)),
            Some(&reduced),
            "the same reduced function and options, up to widths and mirror images",
        ),
    }
}

/// Each frame's offset in its page, which does not depend on where the library was loaded.
fn frames(stderr: &str) -> Option<String> {
    let offset = |line: &str| {
        Some(
            u64::from_str_radix(
                line.split_whitespace().find_map(|word| word.strip_prefix("0x"))?,
                16,
            )
            .ok()?
                % 4096,
        )
    };
    let offsets = Vec::from_iter(
        stderr.split_once("Stack dump without")?.1.lines().filter_map(offset).take(FRAMES),
    );
    (!offsets.is_empty()).then(|| format!("{offsets:?}"))
}

fn kinds(instructions: &[Instruction]) -> BTreeSet<&str> {
    instructions.iter().map(|(kind, _)| kind.as_str()).collect()
}

/// Its op and flags, with mirror images as one and a mark for a constant; and the positions of those that it uses.
type Instruction = (String, Vec<Option<usize>>);

fn instructions(module: &str) -> Vec<Instruction> {
    let mut names = Vec::new();
    let instruction = |line: &str| {
        let text = line.strip_prefix("  ")?.split_once(" = ").map_or(line, |it| it.1);
        let words = Vec::from_iter(text.split_whitespace().filter(|word| *word != "tail"));
        let is_suffix =
            |part: &&str| part.starts_with(['i', 'v']) && part.ends_with(char::is_numeric);
        let name = match (*words.first()?, text.split_once("@llvm.")) {
            (_, Some((_, call))) => {
                Vec::from_iter(call.split('(').next()?.split('.').filter(|it| !is_suffix(it)))
                    .join(".")
            }
            ("icmp", _) => match *words.iter().skip(1).find(|word| **word != "samesign")? {
                "eq" | "ne" => "equal".to_owned(),
                predicate => format!("{} order", predicate.get(..1)?),
            },
            (keyword, _) if line.contains(" = ") && !PLUMBING.contains(&keyword) => {
                keyword.to_owned()
            }
            _ => return None,
        };
        let mirrors = [("sub", "add"), ("fshr", "fshl"), ("max", "min")];
        let mut kind = mirrors.iter().fold(name, |name, (from, to)| name.replace(from, to));
        kind.extend(
            words.iter().filter(|word| limbwise_interp::Flag::from_name(word).is_some()).copied(),
        );
        let parts = || text.split([' ', ',', '(', ')']);
        kind.extend(
            parts()
                .any(|part| {
                    part.trim_end_matches('>').parse::<i128>().is_ok() || part == "zeroinitializer"
                })
                .then_some(" constant"),
        );
        let mut uses = Vec::from_iter(
            parts()
                .filter(|part| part.starts_with('%'))
                .map(|used| names.iter().position(|it| it == used)),
        );
        uses.sort();
        names.push(line.split_whitespace().next()?.to_owned());
        Some((kind, uses))
    };
    module.lines().filter_map(instruction).collect()
}

#[test]
fn mirror_images_and_widths_are_one_rewrite_and_other_ops_are_not() {
    let rewrite = |call: &str, predicate: &str| {
        let before = format!("  %a = call {call}\n  %b = icmp {predicate} i3 %a, 0\n  ret i1 %b");
        of_rewrite("instcombine", &before, "  ret i1 true")
    };
    let first = rewrite("i3 @llvm.fshl.i3(i3 %x, i3 %x, i3 %n)", "eq");
    assert_eq!(
        first,
        rewrite("<2 x i7> @llvm.fshr.v2i7(<2 x i7> %x, <2 x i7> %x, <2 x i7> %n)", "ne")
    );
    assert_ne!(first, rewrite("i3 @llvm.fshl.i3(i3 %x, i3 %x, i3 %n)", "ult"));
    assert_ne!(first, rewrite("i3 @llvm.umin.i3(i3 %x, i3 %n)", "eq"));
    assert_ne!(first, rewrite("i3 @llvm.fshl.i3(i3 %x, i3 %x, i3 1)", "eq"));
}
