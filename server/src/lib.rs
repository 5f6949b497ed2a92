//! Collects wide-integer mismatches per adapter and driver, over HTTP.
