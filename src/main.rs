#![cfg_attr(all(target_env = "gnu", not(test)), no_main)]

#[cfg(all(target_env = "gnu", not(test)))]
mod glibc;

#[cfg(not(target_env = "gnu"))]
fn main() -> std::process::ExitCode {
    sluice_commands::main()
}
