//! The oracle answers any line with one line of JSON.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use limbwise_fuzz_targets::{Question, mutate_text};

fuzz_target!(|input: Question| {
    input.check();
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate_text(data, size, max_size, seed).unwrap_or_else(|| fuzzer_mutate(data, size, max_size))
});
