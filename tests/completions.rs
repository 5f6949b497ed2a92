//! `limbwise completions`.

use crate::common::{exits, limbwise};

#[test]
fn every_shell_gets_the_subcommands_and_their_options() {
    for shell in ["bash", "elvish", "fish", "PowerShell", "zsh"] {
        let script = exits(0, &mut limbwise(".", &format!("completions {shell}"))).stdout;
        for word in ["sweep", "edge-rules", "version"] {
            assert!(script.contains(word), "{shell} lacks {word}");
        }
        assert_eq!(script.contains("log-requests"), cfg!(feature = "server"), "{shell}");
    }
}

#[test]
fn an_unknown_shell_is_refused_with_the_known_ones() {
    let refusal = exits(2, &mut limbwise(".", "completions csh")).stderr;
    assert!(refusal.contains("'csh'") && refusal.contains("bash, elvish, fish"), "{refusal}");
}

/// What bash offers for the last word of a line.
#[cfg(target_os = "linux")]
fn offers(line: &str) -> Vec<String> {
    let script = r#"source <("$0" completions bash)
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _limbwise "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}""#;
    let mut bash = std::process::Command::new("bash");
    bash.args(["-c", script, crate::common::LIMBWISE]).args(line.split(' '));
    exits(0, &mut bash).stdout.split_whitespace().map(String::from).collect()
}

#[test]
#[cfg(target_os = "linux")]
fn bash_completes_subcommands_options_and_values() {
    assert_eq!(offers("limbwise sw"), ["sweep"]);
    assert_eq!(offers("limbwise fuzz --wid"), ["--widths"]);
    assert_eq!(offers("limbwise completions z"), ["zsh"]);
    assert!(offers("limbwise work").is_empty(), "the worker is not for people");
}
