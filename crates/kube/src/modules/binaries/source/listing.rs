//! Reads the tables of packages that apt, dnf, zypper, dpkg and rpm print.

use std::collections::BTreeMap;

use crate::Version;
use crate::modules::binaries::NAMES;

/// The newest package revision of each name and release, such as `1.33.4-1.1`.
#[derive(Debug, Default)]
pub struct Listing(BTreeMap<(&'static str, Version), String>);

impl Listing {
    /// A line counts if it has one of our names and, further on, a version.
    pub fn parse(text: &str) -> Self {
        let mut revisions = BTreeMap::<_, String>::new();
        for line in text.lines() {
            let mut words = line.split([' ', '\t', '|']);
            let name = words.find_map(|word| NAMES.into_iter().find(|name| *name == word));
            if let (Some(name), Some((version, revision))) =
                (name, words.find_map(|word| Some((release_of(word)?, word))))
            {
                let newest = revisions.entry((name, version)).or_default();
                if numbers(revision) > numbers(newest) {
                    revision.clone_into(newest);
                }
            }
        }
        Self(revisions)
    }

    pub fn revision(&self, name: &str, version: Version) -> Option<&str> {
        self.0
            .iter()
            .find(|(key, _)| **key == (name, version))
            .map(|(_, revision)| revision.as_str())
    }

    pub fn newest(&self, name: &str) -> Option<Version> {
        self.0.keys().filter(|(listed, _)| *listed == name).map(|(_, version)| *version).max()
    }

    /// The releases of which all three packages are listed.
    pub fn complete(&self) -> Vec<Version> {
        let of_kubeadm =
            self.0.keys().filter(|(name, _)| *name == "kubeadm").map(|(_, version)| *version);
        of_kubeadm
            .filter(|version| NAMES.iter().all(|name| self.revision(name, *version).is_some()))
            .collect()
    }
}

/// Pre-releases, such as `1.34.0~rc.1`, have none.
fn release_of(revision: &str) -> Option<Version> {
    revision.rsplit(':').next()?.split(['-', '+']).next()?.parse().ok()
}

fn numbers(revision: &str) -> Vec<u64> {
    revision.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_three_managers() {
        let version = "1.33.4".parse().unwrap();
        let apt = "   kubeadm | 1.33.4-1.10 | https://r.example/v1.33/deb  Packages\n   kubeadm | 1.33.4-1.9 | x";
        let dnf = "kubeadm 1.33.4-150500.1.1\n\nkubeadm 1.34.0~rc.1-1\n";
        let zypper = "S | Name    | Type    | Version           | Arch   | Repository\n\
                      v | kubeadm | package | 1.33.4-150500.1.1 | x86_64 | Kubernetes";
        for (text, revision) in
            [(apt, "1.33.4-1.10"), (dnf, "1.33.4-150500.1.1"), (zypper, "1.33.4-150500.1.1")]
        {
            let listing = Listing::parse(text);
            assert_eq!(listing.revision("kubeadm", version), Some(revision));
            assert_eq!(listing.newest("kubeadm"), Some(version));
        }
    }

    #[test]
    fn a_release_needs_all_three_packages() {
        let listing = Listing::parse(
            "kubeadm 1.33.4-1\nkubelet 1.33.4-1\nkubectl 1.33.4-1\nkubeadm 1.33.5-1",
        );
        assert_eq!(listing.complete(), ["1.33.4".parse().unwrap()]);
    }
}
