//! Fuzzes a machine's adapters and reports to a Limbwise server.
