//! The oracle answers any line with one line of JSON.
#![no_main]

limbwise_fuzz_targets::text_target!(Question);
