//! The hops so far, as lines of JSON, from which a soak goes on.

use std::fs::File;
use std::io::{Read, Write};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::hop::Seen;
use super::schedule::Hop;
use super::setting;

pub struct Record {
    file: File,
    seed: u64,
    lines: Vec<Value>,
}

impl Record {
    pub fn open(path: PathBuf, seed: u64) -> Self {
        let name = path.display();
        let opened = File::options().read(true).append(true).create(true).open(&path);
        let mut file = opened.unwrap_or_else(|error| panic!("{name}: {error}"));
        let mut text = String::new();
        file.read_to_string(&mut text).unwrap_or_else(|error| panic!("{name}: {error}"));
        let lines: Vec<Value> = serde_json::Deserializer::from_str(&text)
            .into_iter()
            .collect::<Result<_, _>>()
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(lines.iter().all(|line| line["seed"] == seed), "{name} is of another seed");
        Self { file, seed, lines }
    }

    /// A hop that failed is tried again, with the same fault.
    pub fn next_hop(&self) -> usize {
        1 + self.lines.iter().filter(|line| line["passed"] == true).count()
    }

    pub fn passed_in_a_row(&self) -> usize {
        let row = self.lines.iter().rev().take_while(|line| line["passed"] == true);
        row.filter(|line| line["seen"]["met_the_fault"] == true).count()
    }

    /// Of a hop that failed, nothing was `seen`.
    pub fn add(&mut self, hop: &Hop, seen: Option<&Seen>) {
        let line = json!({
            "seed": self.seed,
            "commit": setting::<String>("SOAK_COMMIT"),
            "hop": hop.to_string(),
            "passed": seen.is_some(),
            "seen": seen,
        });
        self.file.write_all(format!("{line}\n").as_bytes()).expect("add to the record");
        self.lines.push(line);
    }
}
