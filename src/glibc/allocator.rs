//! The system's allocator, or mimalloc for the programs that keep many records.
//!
//! Those free on one thread what they made on another, which is slow with the system's. The others must not even start
//! mimalloc: that adds a third to a short command's time, and turns off huge pages for every descendant, jobs included.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering};

use mimalloc::MiMalloc;

const KEEPERS_OF_RECORDS: [&str; 6] = ["slurmctld", "slurmdbd", "slurmrestd", "bench", "simulate", "state"];

static USES_MIMALLOC: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    /// mimalloc's constructor, which `.cargo/config.toml` keeps the loader from calling. A second call does nothing.
    safe fn _mi_auto_process_init();
}

/// # Safety
///
/// Nothing has been allocated yet.
pub unsafe fn choose_for(command: &str) {
    if KEEPERS_OF_RECORDS.contains(&command) {
        _mi_auto_process_init();
        USES_MIMALLOC.store(true, Ordering::Relaxed);
    }
}

struct Chosen;

#[global_allocator]
static ALLOCATOR: Chosen = Chosen;

macro_rules! pass_on {
    ($(fn $name:ident($($argument:ident: $kind:ty),+) $(-> $result:ty)?;)*) => {$(
        unsafe fn $name(&self, $($argument: $kind),+) $(-> $result)? {
            let uses_mimalloc = USES_MIMALLOC.load(Ordering::Relaxed);
            // SAFETY: the caller keeps to the same method's rules.
            unsafe { if uses_mimalloc { MiMalloc.$name($($argument),+) } else { System.$name($($argument),+) } }
        }
    )*};
}

// SAFETY: every call in a process goes to the same one of two allocators.
unsafe impl GlobalAlloc for Chosen {
    pass_on! {
        fn alloc(layout: Layout) -> *mut u8;
        fn alloc_zeroed(layout: Layout) -> *mut u8;
        fn realloc(block: *mut u8, layout: Layout, size: usize) -> *mut u8;
        fn dealloc(block: *mut u8, layout: Layout);
    }
}
