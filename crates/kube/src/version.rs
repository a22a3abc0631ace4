//! Kubernetes release numbers.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("`{text}` is not a Kubernetes release: {advice}", text = .0, advice = advice(.0))]
pub struct VersionError(pub String);

fn advice(text: &str) -> String {
    // A package's revision begins with a digit, as in `-00`, `-1.1` and `-150500.1.1`.
    let release = (text.split_once('-'))
        .filter(|(_, revision)| revision.starts_with(|c: char| c.is_ascii_digit()))
        .and_then(|(release, _)| release.parse::<Version>().ok());
    release.map_or_else(
        || "give all three numbers and no suffix, such as 1.33.4".to_owned(),
        |release| format!("write {release}, without the package's revision"),
    )
}

impl Version {
    /// Reads what a component reports, which may carry a vendor's suffix: `v1.33.4+vendor.1`.
    pub fn reported(text: &str) -> Option<Self> {
        text.split_whitespace().last()?.split(['-', '+', '_']).next()?.parse().ok()
    }

    /// The version in an image's tag, also when a digest follows it.
    pub fn of_image(image: &str) -> Option<Self> {
        Self::reported(image.split('@').next()?.rsplit_once(':')?.1)
    }

    /// As in image tags and kubeadm's arguments: `v1.33.4`.
    pub fn tag(self) -> String {
        format!("v{self}")
    }

    /// `1.33`
    pub fn series(self) -> String {
        format!("{}.{}", self.major, self.minor)
    }

    /// The `apiVersion` of this kubeadm's own configuration.
    pub fn kubeadm_api(self) -> &'static str {
        match self.minor {
            31.. => "kubeadm.k8s.io/v1beta4",
            22.. => "kubeadm.k8s.io/v1beta3",
            _ => "kubeadm.k8s.io/v1beta2",
        }
    }
}

impl FromStr for Version {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Self, VersionError> {
        let digits = text.trim();
        let numbers: Option<Vec<u32>> = (digits.strip_prefix('v').unwrap_or(digits).split('.'))
            .map(|part| part.parse::<u16>().ok().filter(|_| !part.starts_with('+')).map(u32::from))
            .collect();
        match numbers.as_deref() {
            Some(&[major, minor, patch]) => Ok(Self { major, minor, patch }),
            _ => Err(VersionError(text.to_owned())),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl TryFrom<String> for Version {
    type Error = VersionError;

    fn try_from(text: String) -> Result<Self, VersionError> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn needs_three_numbers() {
        assert_eq!("v1.33.4".parse::<Version>().unwrap().to_string(), "1.33.4");
        for text in ["1.3", "1.33.4.1", "1.35.0-rc.1", "latest", "", "1.+3.4"] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_packages_version_is_told_what_to_write() {
        for text in ["1.32.7-00", "1.32.7-1.1", "v1.32.7-150500.1.1"] {
            let error = text.parse::<Version>().unwrap_err().to_string();
            assert!(error.contains("write 1.32.7, without"), "{error}");
        }
    }

    #[test]
    fn reads_what_components_report() {
        let expected = "1.33.4".parse().ok();
        assert_eq!(Version::reported("Kubernetes v1.33.4+vendor.1\n"), expected);
        assert_eq!(Version::of_image("r.example:5000/kube-apiserver:v1.33.4@sha256:ab"), expected);
        assert_eq!(Version::of_image("r.example:5000/kube-apiserver"), None);
    }
}
