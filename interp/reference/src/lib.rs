//! A second implementation of the Limbwise ops, for checking the first.
