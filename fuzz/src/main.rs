#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(init: sluice_fuzz::start(), |input: &[u8]| sluice_fuzz::run(input));

fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    match sluice_fuzz::mutate(&buffer[..size], seed).filter(|mutated| mutated.len() <= max_size) {
        Some(mutated) => {
            buffer[..mutated.len()].copy_from_slice(&mutated);
            mutated.len()
        }
        None => fuzzer_mutate(buffer, size, max_size),
    }
});
