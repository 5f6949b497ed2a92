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
    let rewrite = format!("{pass} {:?} {:?}", ops(before, false), ops(after, true));
    Cause::exact(&rewrite, "the same rewrite, up to widths, constants and mirror images")
}

/// `module` is the reduced function, `choices` what it needs, and `stderr` what the tool printed.
pub(super) fn of_failure(
    subject: &str,
    module: &str,
    choices: &Variant,
    answer: &Answer,
    stderr: &str,
) -> Cause {
    let (gist, ops) = (answer.gist(), ops(module, false));
    let reduced = format!("{subject} {choices} {gist:?} {ops:?}");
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
        _ => Cause::exact(
            &reduced,
            "the same reduced function and options, up to widths, constants and mirror images",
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

/// The kinds of instruction in a module, with mirror images as one.
fn ops(module: &str, with_flags: bool) -> BTreeSet<String> {
    let op = |line: &str| {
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
        let flags = words
            .iter()
            .filter(|word| with_flags && limbwise_interp::Flag::from_name(word).is_some());
        Some(flags.fold(
            mirrors.iter().fold(name, |name, (from, to)| name.replace(from, to)),
            |name, flag| name + " " + flag,
        ))
    };
    module.lines().filter_map(op).collect()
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
}
