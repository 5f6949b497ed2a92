//! Which of our functions a name in a user's file is, or nearly is.

use std::collections::BTreeSet;

use limbwise_lower::polyfill::{Function, IntType};

/// Our function of exactly this name.
pub(super) fn function(name: &str) -> Option<Function> {
    let types: BTreeSet<IntType> = name.split('_').filter_map(|word| word.parse().ok()).collect();
    Function::all(&Vec::from_iter(types)).into_iter().find(|function| function.name() == name)
}

/// Whether it starts as our names do.
pub(super) fn has_type_prefix(name: &str) -> bool {
    name.split_once('_').is_some_and(|(prefix, _)| prefix.parse::<IntType>().is_ok())
}

/// Our name that has the same characters, such as `u128_add` for `addU128` or `add128`.
pub(super) fn suggestion(name: &str) -> Option<String> {
    let letters = |name: &str| {
        let mut letters = Vec::from_iter(name.to_lowercase().chars().filter(|c| *c != '_'));
        letters.sort_unstable();
        letters
    };
    let bits = name.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?;
    let types = ["u", "i"].into_iter().filter_map(|sign| format!("{sign}{bits}").parse().ok());
    let ours = Function::all(&Vec::from_iter(types));
    let wanted = [letters(name), letters(&format!("u{name}"))];
    ours.iter().map(Function::name).find(|ours| wanted.contains(&letters(ours)))
}
