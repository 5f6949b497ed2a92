//! The server's checks never panic, and they accept what the server has stored.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use limbwise_fuzz_targets::{Upload, mutate_text};

fuzz_target!(|input: Upload| {
    input.check();
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate_text(data, size, max_size, seed).unwrap_or_else(|| fuzzer_mutate(data, size, max_size))
});
