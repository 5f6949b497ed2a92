//! Tests of the lowering, in one binary, since each binary takes time to link.

mod agreement;
mod common;
mod narrowing;
mod readable;
mod shaders;
