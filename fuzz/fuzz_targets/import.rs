//! The importer never panics, and what it gives can be evaluated and saved.
#![no_main]

limbwise_fuzz_targets::text_target!(Imported);
