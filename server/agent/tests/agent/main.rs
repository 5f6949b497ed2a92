//! The agent, with fake devices and a mock server on loopback.

mod adapters;
mod fakes;
mod mock;
mod retests;
mod uploads;
