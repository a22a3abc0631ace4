#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| refit_fuzz::key_value(input));
