//! The version that the variable `ansible_version` reports.

use std::fmt;

use refit_value::Value;
use refit_value::source::Diagnostic;

use super::origin::Raw;
use super::parse::Setting;

/// Major, minor and revision.
#[derive(Clone, Copy)]
pub struct AnsibleVersion(pub [u32; 3]);

impl Setting for AnsibleVersion {
    fn parse(raw: &Raw, _: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
        let numbers: Option<Vec<u32>> = raw.text.split('.').map(|part| part.parse().ok()).collect();
        match numbers.unwrap_or_default()[..] {
            // A larger first number is that of the `ansible` package, which no playbook is told.
            [2, minor] => Ok(Self([2, minor, 0])),
            [2, minor, revision] => Ok(Self([2, minor, revision])),
            _ => Err(raw.expected("a version of ansible-core, such as 2.19 or 2.19.3")),
        }
    }

    fn to_value(&self) -> Value {
        self.to_string().into()
    }
}

impl fmt::Display for AnsibleVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, revision] = self.0;
        write!(f, "{major}.{minor}.{revision}")
    }
}
