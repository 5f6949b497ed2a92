//! Tests of the service, in one binary, since each binary takes time to link.

mod dashboard;
mod store;
