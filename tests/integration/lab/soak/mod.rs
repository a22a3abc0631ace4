//! Hop after hop on a lived-in cluster under traffic, each with a fault. `tests/lab/soak` runs it.

mod fault;
mod hop;
mod record;
mod schedule;

use std::env;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::{Duration, Instant};

use super::harness::Lab;
use record::Record;
use schedule::{Hop, VERSIONS};

fn setting<T: FromStr>(name: &str) -> T {
    let value = env::var(name).unwrap_or_else(|_| panic!("{name} is unset: run tests/lab/soak"));
    value.parse().unwrap_or_else(|_| panic!("{name} cannot be {value:?}"))
}

#[test]
#[ignore = "needs root and hours of the whole machine: tests/lab/soak runs it"]
fn hops_pass_in_a_row() {
    let (seed, wanted): (u64, usize) = (setting("SOAK_SEED"), setting("SOAK_HOPS"));
    let last_start = Instant::now() + Duration::from_mins(setting("SOAK_MINUTES"));
    let mut record = Record::open(setting::<PathBuf>("SOAK_RECORD"), seed);
    let mut running: Option<Lab> = None;

    while record.passed_in_a_row() < wanted && Instant::now() < last_start {
        let hop = Hop::draw(seed, record.next_hop());
        println!("{hop}");
        if hop.from == VERSIONS[0] {
            running = None;
        }
        // A lab that does not start says nothing of refit, so the record leaves it out.
        let lab = running.get_or_insert_with(|| lived_in_lab(seed, &hop));
        match panic::catch_unwind(AssertUnwindSafe(|| hop::run(lab, &hop))) {
            Ok(seen) => record.add(&hop, Some(&seen)),
            Err(failure) => {
                record.add(&hop, None);
                panic::resume_unwind(failure);
            }
        }
        println!("  {} in a row", record.passed_in_a_row());
    }
}

fn lived_in_lab(seed: u64, hop: &Hop) -> Lab {
    let name = format!("soak-{seed}-{}", hop.number);
    let options = ["--version", hop.from, "--serve", &VERSIONS.join(",")];
    let lab = Lab::up_with(&name, hop.control_planes, 2, &options);
    lab.live_in();
    lab
}
