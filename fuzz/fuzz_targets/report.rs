//! The server's checks never panic, and they accept what the server has stored.
#![no_main]

limbwise_fuzz_targets::text_target!(Upload);
