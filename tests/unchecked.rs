//! What was not checked never passes in silence.

use crate::common::{exits, folder, limbwise};

const FUNCTION: &str = "define i8 @f(i8 %a) {\n  %r = mul i8 %a, %a\n  ret i8 %r\n}\n";

#[test]
#[cfg(unix)]
fn links_in_a_folder_are_followed_or_named() {
    use std::os::unix::fs::symlink;
    let [right, wrong] = [1, 9].map(|result| format!("{FUNCTION}; run: @f(1) == {result}"));
    let folder = folder(&[("cases/right.ll", &right), ("elsewhere/wrong.ll", &wrong)]);
    symlink(".", folder.path().join("cases/itself")).unwrap();
    exits(0, &mut limbwise(&folder, "test cases"));
    symlink("../elsewhere", folder.path().join("cases/linked")).unwrap();
    exits(1, &mut limbwise(&folder, "test cases"));
    symlink("absent.ll", folder.path().join("cases/dangling.ll")).unwrap();
    assert!(exits(2, &mut limbwise(&folder, "test cases")).stderr.contains("dangling.ll"));
}

#[test]
fn the_interpreter_is_not_compared_with_itself() {
    let folder = folder(&[("f.ll", FUNCTION)]);
    for command in ["fuzz --programs 1", "sweep", "reduce f.ll"] {
        let printed = exits(2, &mut limbwise(&folder, &format!("{command} --on interp")));
        assert!(printed.stderr.contains("with itself"), "{}", printed.stderr);
    }
}

#[test]
fn a_mistyped_directive_is_refused_and_an_invisible_character_is_not_in_the_way() {
    for (line, status) in [
        ("; runs: @f(1) == 9", 2),
        ("; run:: @f(1) == 9", 2),
        ("; run; @f(1) == 9", 2),
        ("; lowerings: limb=u64", 2),
        ("; \u{200b}run: @f(1) == 9", 1),
        ("; run::inner", 0),
        ("; rule: none == none", 0),
    ] {
        let folder = folder(&[("f.ll", &format!("{FUNCTION}; run: @f(1) == 1\n{line}"))]);
        exits(status, &mut limbwise(&folder, "test f.ll"));
    }
}

#[test]
fn half_a_known_finding_is_refused() {
    let folder = folder(&[("known/one/case.ll", FUNCTION)]);
    let printed = exits(2, &mut limbwise(&folder, "fuzz --on sim --programs 1 --known known"));
    assert!(printed.stderr.contains("finding.json"), "{}", printed.stderr);
}

#[test]
fn a_function_without_a_result_says_why() {
    let unused = "define void @f(i8 %a) {\n  %r = mul i8 %a, %a\n  ret void\n}\n";
    for (text, why) in [(&*FUNCTION.replace("i8", "i1025"), "i1024"), (unused, "is used")] {
        let folder = folder(&[("f.ll", text)]);
        for command in ["test f.ll", "run f.ll 1", "check f.ll f.ll"] {
            let printed = exits(2, &mut limbwise(&folder, command));
            assert!(printed.stderr.contains(why), "{command}: {}", printed.stderr);
        }
    }
}
