//! `sluice faults`: runs seeds of the fault simulation, for those who work on the core.

use sluice_simulator::{Coverage, Tracing, simulate_faults};

use crate::console::{Failure, Output};

#[derive(clap::Args)]
pub struct Arguments {
    /// The first seed
    first: u64,
    /// The last seed [default: the first]
    last: Option<u64>,
    /// Print all that happens
    #[arg(long)]
    trace: bool,
    /// Print how often each kind of change and fault took effect
    #[arg(long)]
    coverage: bool,
}

pub fn faults(arguments: &Arguments, out: &mut Output) -> Result<(), Failure> {
    let tracing = if arguments.trace { Tracing::On } else { Tracing::Off };
    let (mut coverage, mut passed, mut failed) = (Coverage::default(), 0_u64, 0_u64);
    for seed in arguments.first..=arguments.last.unwrap_or(arguments.first) {
        let verdict = simulate_faults(seed, tracing);
        write!(out, "{}", verdict.trace)?;
        coverage.add(&verdict.coverage);
        match verdict.fault {
            Some(fault) => {
                failed += 1;
                writeln!(out, "seed {seed}, {fault}")?;
                out.flush()?;
            }
            None => passed += 1,
        }
    }
    if arguments.coverage {
        write!(out, "{coverage}")?;
    }
    writeln!(out, "{passed} passed, {failed} failed")?;
    if failed == 0 { Ok(()) } else { Err(Failure::error("the simulation has found faults")) }
}
