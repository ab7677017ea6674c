//! Approval flows, and the JSON under them.
#![no_main]

use perdure_fuzz::files;

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    if files::first_character(source) == Some('{') {
        files::check(source);
    }
});
