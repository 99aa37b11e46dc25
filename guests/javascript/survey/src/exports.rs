//! What the host calls. Each instance reads one file, so nothing is freed.

use std::ffi::{CString, c_char};

#[unsafe(export_name = "subharness-reserve")]
extern "C" fn reserve(size: usize) -> *mut u8 {
    Box::leak(vec![0; size].into_boxed_slice()).as_mut_ptr()
}

/// Takes the file's extension, a line break and its text. Gives JSON as a C string.
#[unsafe(export_name = "subharness-survey")]
unsafe extern "C" fn survey(text: *const u8, size: usize) -> *const c_char {
    // SAFETY: the host passes what `reserve` gave it, which it has filled from a `str`.
    let text = unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(text, size)) };
    let (extension, source) = text.split_once('\n').unwrap_or_default();
    let json = serde_json::to_vec(&crate::survey(extension, source)).unwrap_or_default();
    CString::new(json).unwrap_or_default().into_raw()
}
