//! A share of the hosts, so that several machines can divide one run between them.

mod audit;
mod foreign;
mod objections;

use std::fmt;
use std::str::FromStr;

pub(super) use audit::Audit;
pub(super) use foreign::Foreign;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use refit_playbook::{Play, Task};
use refit_value::source::Diagnostic;
use refit_value::{Text, Value};

use super::Run;

/// The variables that would lack the hosts of the other slices.
const PLAY_HOSTS: [&str; 4] =
    ["ansible_play_hosts", "ansible_play_hosts_all", "ansible_play_batch", "play_hosts"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slice {
    /// From 1.
    pub number: u32,
    pub of: u32,
}

impl Slice {
    /// Only the name decides, so slices that read a changing inventory never share a host.
    pub fn holds(self, host: &str) -> bool {
        let hash = Sha256::digest(host);
        u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]) % self.of + 1 == self.number
    }

    /// This slice's part of the hosts that a play's patterns gave.
    pub(super) fn share(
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

impl Run {
    /// The audit cannot follow an include whose name is a template, so each task is judged again.
    pub(super) fn admit_to_slice(&self, task: &Task) -> Result<(), Diagnostic> {
        self.settings
            .slice
            .and_then(|_| objections::to_task(task, &self.config))
            .map_or(Ok(()), Err)
    }

    /// Nor does it see every template, so these variables fail when they are read.
    pub(super) fn withheld_from_slice(&self, name: &str) -> Option<Value> {
        (self.settings.slice.is_some() && PLAY_HOSTS.contains(&name)).then(|| {
            foreign::unreadable(&format!("`{name}`: it lacks the hosts of the other slices"))
        })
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
