//! The simulator against the interpreter, and the shader against naga.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use limbwise_fuzz_targets::Lowered;

fuzz_target!(|input: Lowered| -> Corpus {
    if input.check() { Corpus::Keep } else { Corpus::Reject }
});
