//! `--slice K/N`: several machines divide one run between them, and each takes a share of the
//! hosts.

mod audit;
mod objections;

use std::fmt;
use std::str::FromStr;

pub use audit::Audit;
pub use objections::{PLAY_HOSTS, to_task as objection_to_task};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use refit_playbook::Play;
use refit_value::Text;
use refit_value::source::Diagnostic;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slice {
    /// From 1.
    pub number: u32,
    pub of: u32,
}

impl Slice {
    /// Only the host's name decides. Two slices therefore never take the same host, even if they
    /// read a dynamic inventory at different times.
    pub fn holds(self, host: &str) -> bool {
        let hash = Sha256::digest(host);
        u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]) % self.of + 1 == self.number
    }

    /// This slice's part of the hosts that a play's patterns gave.
    pub(crate) fn share(
        self,
        play: &Play,
        patterns: &[String],
        mut hosts: Vec<Text>,
    ) -> Result<Vec<Text>, Diagnostic> {
        let to_hosts = || objections::to_hosts(patterns.iter().map(String::as_str));
        hosts.retain(|host| self.holds(host));
        objections::to_play(play).or_else(to_hosts).map_or(Ok(hosts), Err)
    }
}

impl FromStr for Slice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = |(number, of): (&str, &str)| number.parse().ok().zip(of.parse().ok());
        match text.split_once('/').and_then(numbers) {
            Some((number, of)) if (1..=of).contains(&number) => Ok(Self { number, of }),
            _ => Err("expected K/N with K from 1 to N, such as 2/5"),
        }
    }
}

impl fmt::Display for Slice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.of)
    }
}
