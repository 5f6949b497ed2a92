//! Checked uses of the caller's pointers. `name` is the parameter's name in the header.

use std::ffi::{CStr, c_char};
use std::{ptr::NonNull, slice};

use crate::status::{Failure, LimbwiseStatus};

pub(crate) fn non_null<T>(pointer: *const T, name: &str) -> Result<NonNull<T>, Failure> {
    NonNull::new(pointer.cast_mut())
        .ok_or_else(|| Failure(LimbwiseStatus::NullPointer, format!("`{name}` is null")))
}

/// # Safety
/// `pointer` is null or a C string that outlives `'a`.
pub(crate) unsafe fn string<'a>(pointer: *const c_char, name: &str) -> Result<&'a str, Failure> {
    let bytes = unsafe { CStr::from_ptr(non_null(pointer, name)?.as_ptr()) };
    bytes
        .to_str()
        .map_err(|error| Failure(LimbwiseStatus::NotUtf8, format!("`{name}` has an {error}")))
}

/// An empty array may be null, as the data of an empty `std::vector` is.
///
/// # Safety
/// `pointer` is null or points to `count` items that outlive `'a`.
pub(crate) unsafe fn array<'a, T>(
    pointer: *const T,
    count: usize,
    name: &str,
) -> Result<&'a [T], Failure> {
    if count == 0 {
        return Ok(&[]);
    }
    Ok(unsafe { slice::from_raw_parts(non_null(pointer, name)?.as_ptr(), count) })
}
