//! The `limbwise` command.
fn main() {}
