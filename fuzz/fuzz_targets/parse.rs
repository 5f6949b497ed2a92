//! The parser never panics, and what it accepts survives being printed and read again.
#![no_main]

limbwise_fuzz_targets::text_target!(Text);
