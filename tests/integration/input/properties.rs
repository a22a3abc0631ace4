//! The checks of the fuzz targets, on their seeds and on seeded changes to those.

use std::fs;
use std::path::Path;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::checks;
use crate::support::project::files_below;

macro_rules! properties {
    ($($check:ident: $cases:literal,)*) => {$(
        #[test]
        fn $check() {
            holds(stringify!($check), checks::$check, $cases);
        }
    )*};
}

properties! {
    ini: 300,
    journal: 60,
    key_value: 1000,
    masker: 100,
    pattern: 300,
    vault: 20,
    wire: 2000,
    yaml: 1000,
}

fn holds(name: &str, check: fn(&[u8]), cases: u32) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(name);
    let seeds: Vec<_> = files_below(&folder).iter().map(|path| fs::read(path).unwrap()).collect();
    seeds.iter().for_each(|seed| check(seed));
    let rng_seed = RngSeed::Fixed(1);
    let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&near(seeds), |input| {
        check(&input);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// A seed in which a few stretches are replaced, by pieces of seeds or by anything.
fn near(seeds: Vec<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let all = seeds.concat();
    let piece = (any::<Index>(), 0..12_usize).prop_map(move |(start, length)| {
        all[start.index(all.len())..].iter().take(length).copied().collect::<Vec<_>>()
    });
    let character = any::<char>().prop_map(|it| it.to_string().into_bytes());
    let filling = prop_oneof![3 => piece, 1 => character, 1 => vec(any::<u8>(), 0..3)];
    let edits = vec((any::<Index>(), 0..6_usize, filling), 1..4);
    (select(seeds), edits).prop_map(|(mut input, edits)| {
        for (place, removed, filling) in edits {
            let start = place.index(input.len() + 1);
            input.splice(start..input.len().min(start + removed), filling);
        }
        input
    })
}
