//! Tests on drivers, in one binary, since each binary takes time to link.

mod common;
mod drivers;
mod reproducer;
