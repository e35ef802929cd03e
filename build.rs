//! Links the program at a fixed address, and with its own unwinder. Relocating it would take about half of a short
//! command's time, and each library that is loaded a twentieth. It exports what plugins call.

use std::env;

fn main() {
    println!("cargo::rerun-if-env-changed=SLUICE_PIE");
    let has = |variable, word| env::var(variable).is_ok_and(|list| list.split(',').any(|it| it == word));
    // A static program is linked with other flags, which this one would contradict.
    let is_dynamic = has("CARGO_CFG_TARGET_ENV", "gnu") && !has("CARGO_CFG_TARGET_FEATURE", "crt-static");
    if is_dynamic {
        println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
        println!("cargo::rerun-if-changed=exports.list");
        println!("cargo::rustc-link-arg-bins=-Wl,--dynamic-list={}/exports.list", env!("CARGO_MANIFEST_DIR"));
    }
    if is_dynamic && !has("SLUICE_PIE", "1") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
