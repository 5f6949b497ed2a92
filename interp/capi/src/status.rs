//! Error codes, their messages, and the barrier that keeps panics from C.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{UnwindSafe, catch_unwind};

use limbwise_interp::{Error, ParseError};

/// Whether a call worked. Poison and undefined behaviour are outcomes, never errors.
/// Later releases may add codes.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LimbwiseStatus {
    /// The outputs are written.
    Ok = 0,
    /// A pointer is null.
    NullPointer = 1,
    /// A string is not UTF-8.
    NotUtf8 = 2,
    /// The text is not a program.
    ParseError = 3,
    /// An op, a flag, a width, a dialect or a count is wrong, or they do not go together.
    InvalidArgument = 4,
    /// An operand has a bit set above its width.
    OutOfRange = 5,
    /// A bug in Limbwise.
    InternalError = 6,
}

#[derive(Debug)]
pub(crate) struct Failure(pub LimbwiseStatus, pub String);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(LimbwiseStatus::InvalidArgument, error.to_string())
    }
}

impl From<ParseError> for Failure {
    fn from(error: ParseError) -> Self {
        Self(LimbwiseStatus::ParseError, error.to_string())
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Why this thread's last failed call failed; empty if none has. Never null. The library owns the
/// string, which lasts until this thread's next failure or its end.
#[unsafe(no_mangle)]
pub extern "C" fn limbwise_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of an exported function.
pub(crate) fn guard(body: impl FnOnce() -> Result<(), Failure> + UnwindSafe) -> LimbwiseStatus {
    let Failure(status, message) = match catch_unwind(body) {
        Ok(Ok(())) => return LimbwiseStatus::Ok,
        Ok(Err(failure)) => failure,
        Err(panic) => {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let cause = formatted.or(panic.downcast_ref().copied()).unwrap_or("a panic");
            Failure(LimbwiseStatus::InternalError, format!("a bug in Limbwise: {cause}"))
        }
    };
    let message = CString::new(message.replace('\0', "\u{fffd}")).unwrap_or_default();
    // A C++ destructor may call after the thread's storage is gone; it still gets the code.
    let _ = LAST_ERROR.try_with(|last| last.replace(message));
    status
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_code_and_a_message() {
        assert_eq!(guard(|| panic!("oops")), LimbwiseStatus::InternalError);
        assert_eq!(LAST_ERROR.take(), c"a bug in Limbwise: oops");
    }
}
