//! A node's containerd, and what another version of it would make of the node's configuration.
//!
//! An [`Installation`] is how the node runs it. Each version prints the [`Settings`] that it would
//! put in force, and a [`Judgement`] compares them. A [`trial`] then starts the new version in a
//! sandbox, since much is only validated at the start.

mod file;
mod installation;
mod judgement;
mod settings;
pub mod trial;

pub use installation::{Installation, UNIT, version_of};
pub use judgement::{Judge, Judgement};
pub use settings::{Difference, Settings};

use crate::Version;

/// The release in a program's or a package's version, such as `1:1.6.20~ds1-1+deb12u3`.
pub fn release(version: &str) -> Option<Version> {
    let version = version.split_once(':').map_or(version, |(_, rest)| rest);
    version.split(['-', '+', '~', '_']).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_the_versions_of_distributions() {
        for text in ["v1.7.24", "1:1.7.24~ds1-1+deb12u3", "1.7.24-3.1.el9.x86_64", "1.7.24+unknown"]
        {
            assert_eq!(super::release(text), "1.7.24".parse().ok(), "{text}");
        }
    }
}
