//! A share of the hosts, so that several machines can divide one run between them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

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
