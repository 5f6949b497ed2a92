//! Tests of the engine through its public API.

mod batches;
mod campaign;
mod fakes;
mod findings;
mod generator;
mod operands;
mod persistence;
mod reduction;
mod replay;
mod sweep;
