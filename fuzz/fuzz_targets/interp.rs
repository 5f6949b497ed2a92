//! The interpreter against the reference on unbounded integers.
#![no_main]

use libfuzzer_sys::fuzz_target;
use limbwise_fuzz_targets::Interpreted;

fuzz_target!(|input: Interpreted| input.check());
