//! What crosses from and to C: strings, results and messages, but never a panic.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

use cgis_driver::wording::panic_message;

/// A result whose failure is a message for the host.
pub(crate) type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

thread_local! {
    /// Why this thread's last failed call failed.
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Does `work`, and keeps the message if it fails or panics.
pub(crate) fn attempt<T>(work: impl FnOnce() -> Result<T>) -> Option<T> {
    let message = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => return Some(value),
        Ok(Err(error)) => error.to_string(),
        Err(panic) => format!("cgis broke off: {}; this is a fault in cgis", panic_message(&*panic)),
    };
    // A handler that runs as the thread ends has nowhere to keep it.
    let _ = MESSAGE.try_with(|kept| kept.replace(CString::new(message.replace('\0', " ")).unwrap_or_default()));
    None
}

/// This thread's message.
pub(crate) fn message() -> *const c_char {
    MESSAGE.try_with(|kept| kept.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// A C string, unless the pointer is null.
///
/// # Safety
/// `pointer` is null, or points to a string that outlives the result.
pub(crate) unsafe fn text<'a>(pointer: *const c_char) -> Option<&'a CStr> {
    // SAFETY: as promised.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) })
}

/// Where a result goes, which is called `what`.
pub(crate) fn output<T>(pointer: *mut T, what: &str) -> Result<NonNull<T>> {
    Ok(NonNull::new(pointer).ok_or_else(|| format!("`{what}` is NULL"))?)
}

/// The names and texts in a list of files.
///
/// # Safety
/// `list` is null, or is laid out as `cgis.h` says.
pub(crate) unsafe fn files(list: *const *const c_char) -> Result<Vec<(String, String)>> {
    if list.is_null() {
        return Err("`files` is NULL".into());
    }
    // SAFETY: entries are read in order, and none after the two nulls that end the list.
    let mut entries = (0..).map(|index| unsafe { text(list.add(index).read()) });
    let mut files = Vec::new();
    while let Some(name) = entries.next().flatten() {
        // A piece can end within a character.
        let bytes: Vec<u8> = entries.by_ref().map_while(|piece| piece).flat_map(CStr::to_bytes).copied().collect();
        files.push((name.to_string_lossy().into_owned(), String::from_utf8_lossy(&bytes).into_owned()));
    }
    Ok(files)
}
