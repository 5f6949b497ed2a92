//! The adapter that `LIMBWISE_ON` names against the interpreter.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use limbwise_fuzz_targets::OnAdapter;

fuzz_target!(init: OnAdapter::start(), |input: OnAdapter| -> Corpus {
    if input.check() { Corpus::Keep } else { Corpus::Reject }
});
