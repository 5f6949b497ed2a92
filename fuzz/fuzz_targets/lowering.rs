//! The simulator against the interpreter, and the shader against naga.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use limbwise_fuzz_targets::{Lowered, use_plain_schedule};

fuzz_target!(init: use_plain_schedule(), |input: Lowered| -> Corpus {
    if input.check() { Corpus::Keep } else { Corpus::Reject }
});
