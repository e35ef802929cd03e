//! Stable Rust cannot define a variadic function, so those of the interface are in C.

fn main() {
    println!("cargo::rerun-if-changed=src/variadic.c");
    println!("cargo::rerun-if-changed=include");
    cc::Build::new().file("src/variadic.c").include("include").compile("spank_variadic");
}
