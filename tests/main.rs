//! Tests of the command, in one binary, since each binary takes time to link.

mod browsers;
mod check_modules;
mod ci;
mod cli;
mod commands;
mod common;
mod completions;
mod drivers;
mod durability;
mod farm;
mod findings;
mod formats;
mod import;
mod limits;
mod llvm;
mod narrow;
mod oracle;
mod outputs;
mod polyfills;
mod spirv;
mod sweep;
mod their_fields;
mod their_polyfill;
mod unchecked;
mod vectors;
mod workers;
