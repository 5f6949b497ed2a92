//! Tests of the formats, in one binary, since each binary takes time to link.

mod llvm_folder;
mod oracle_lines;
mod sampling;
mod solver;
mod spirv_modules;
