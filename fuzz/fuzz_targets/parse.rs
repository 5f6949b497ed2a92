//! The parser never panics, and what it accepts survives being printed and read again.
#![no_main]

use libfuzzer_sys::fuzz_target;
use limbwise_fuzz_targets::Text;

fuzz_target!(|input: Text| {
    input.check();
});
