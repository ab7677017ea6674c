//! Runs the crash simulator, one seed after another. See `docs/reliability.md`.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use perdure_simulator::{Simulator, Tally};
use serde_json::json;

/// Runs the real core and the real storage on a simulated disk that fails, and ends on a line of JSON.
#[derive(Parser)]
struct Args {
    /// The first seed. Those after it follow.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// No seed is begun after so long. With 0, the first alone is run.
    #[arg(long, default_value_t = 10)]
    seconds: u64,
    /// Stop after so many violations.
    #[arg(long, default_value_t = 10)]
    max_violations: u64,
    /// Print each request, answer, commit and fault to standard error.
    #[arg(long)]
    trace: bool,
}

fn main() -> ExitCode {
    let args = Args::parse();
    if !args.trace {
        // A damaged page can make redb panic, which the store catches. Other panics are printed as violations.
        std::panic::set_hook(Box::new(|_| {}));
    }
    let (simulator, began) = (Simulator::default(), Instant::now());
    let (mut tally, mut seeds, mut violations) = (Tally::default(), 0, 0);
    while seeds == 0
        || began.elapsed() < Duration::from_secs(args.seconds) && violations < args.max_violations
    {
        let outcome = simulator.run(args.seed.wrapping_add(seeds), args.trace);
        seeds += 1;
        tally += outcome.tally;
        if let Some(violation) = outcome.violation {
            violations += 1;
            println!("{violation}\n  to repeat it: --seed {} --seconds 0 --trace", violation.seed);
        }
    }
    let counts = json!({
        "seeds": seeds,
        "faults": tally.all_faults(),
        "violations": violations,
        "faults_by_kind": tally.faults,
        "events": tally.events,
    });
    println!("{counts}");
    if violations == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
