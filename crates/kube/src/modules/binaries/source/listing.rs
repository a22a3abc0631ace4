//! The Kubernetes releases among packages that are on offer, downloaded or installed.

use std::collections::BTreeSet;

use refit_builtin::package_manager::Package;

use crate::Version;
use crate::modules::binaries::NAMES;

pub struct Listing(pub Vec<Package>);

impl Listing {
    /// The package's newest revision of that release, such as `1.33.4-1.1`.
    pub fn find(&self, name: &str, version: Version) -> Option<&Package> {
        let revisions = self.0.iter().filter(|it| it.name == name && release(it) == Some(version));
        revisions.max_by_key(|package| numbers(&package.version))
    }

    pub fn has_all(&self, names: &[&str], version: Version) -> bool {
        names.iter().all(|name| self.find(name, version).is_some())
    }

    pub fn newest(&self, name: &str) -> Option<Version> {
        self.0.iter().filter(|package| package.name == name).filter_map(release).max()
    }

    /// The releases of which all three packages are listed.
    pub fn complete(&self) -> Vec<Version> {
        let releases: BTreeSet<_> = self.0.iter().filter_map(release).collect();
        releases.into_iter().filter(|version| self.has_all(&NAMES, *version)).collect()
    }
}

/// Pre-releases, such as `1.34.0~rc.1`, have none.
fn release(package: &Package) -> Option<Version> {
    package.version.rsplit(':').next()?.split(['-', '+']).next()?.parse().ok()
}

/// Orders the revisions of one release.
pub fn numbers(revision: &str) -> Vec<u64> {
    revision.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(text: &str) -> Listing {
        let package = |(name, version): (&str, &str)| Package {
            name: name.into(),
            version: version.into(),
            file: None,
        };
        Listing(text.lines().filter_map(|line| line.split_once(' ')).map(package).collect())
    }

    #[test]
    fn takes_the_newest_revision_and_no_pre_release() {
        let version = "1.33.4".parse().unwrap();
        let listing = listing("kubeadm 1.33.4-1.10\nkubeadm 1.33.4-1.9\nkubeadm 1.34.0~rc.1-1");
        assert_eq!(listing.find("kubeadm", version).unwrap().version, "1.33.4-1.10");
        assert_eq!(listing.newest("kubeadm"), Some(version));
    }

    #[test]
    fn a_release_needs_all_three_packages() {
        let listing =
            listing("kubeadm 1.33.4-1\nkubelet 1.33.4-1\nkubectl 1.33.4-1\nkubeadm 1.33.5-1");
        assert_eq!(listing.complete(), ["1.33.4".parse().unwrap()]);
    }
}
