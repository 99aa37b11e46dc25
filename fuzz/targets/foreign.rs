#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| subharness_fuzz::foreign(data));
