//! A panic on any thread is a finding, and the run goes on. Each place's shortest input is kept, with a backtrace.

use std::backtrace::Backtrace;
use std::fs;
use std::panic::{self, PanicHookInfo};
use std::sync::Mutex;

static INPUT: Mutex<Vec<u8>> = Mutex::new(Vec::new());

pub fn collect_panics() {
    // The symbols stay loaded, and are out of reach in the jail.
    Backtrace::force_capture().to_string();
    panic::set_hook(Box::new(keep));
}

pub fn watch(input: &[u8], target: fn(&[u8])) {
    *INPUT.lock().unwrap() = input.into();
    _ = panic::catch_unwind(|| target(input));
}

fn keep(panic: &PanicHookInfo) {
    let place = panic.location().map(ToString::to_string).unwrap_or_default();
    let path = format!("/findings/panic-{}", place.rsplit("crates/").next().unwrap_or_default().replace('/', "-"));
    let input = INPUT.lock().unwrap();
    if fs::metadata(&path).is_ok_and(|earlier| earlier.len() <= input.len() as u64) {
        return;
    }
    _ = fs::write(&path, &*input);
    _ = fs::write(path + ".txt", format!("{panic}\n{}", Backtrace::force_capture()));
}
