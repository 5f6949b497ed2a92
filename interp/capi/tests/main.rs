//! Tests of the C API, in one binary, since each binary takes time to link.

mod c_calls;
mod c_header;
