//! Runs lowered wide-integer programs on GPU adapters, in worker processes.
