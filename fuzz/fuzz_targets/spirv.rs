//! The reader of SPIR-V never panics, and what it accepts survives being written and read again.
#![no_main]

use libfuzzer_sys::fuzz_target;
use limbwise_fuzz_targets::Binary;

fuzz_target!(|input: Binary| {
    input.check();
});
