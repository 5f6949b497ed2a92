//! Tests of the compiler subjects, in one binary, since each binary takes time to link.

mod commands;
mod llvm_spirv;
mod llvm_targets;
mod llvm_tools;
