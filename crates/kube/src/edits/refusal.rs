//! Which patch kubeadm refuses, and why. Its own error names no file, and quotes the whole patch or
//! manifest, which may hold secrets.

use std::sync::LazyLock;

use regex::Regex;

use super::patch_names::has_patch_ending;
use super::patches::CARRIER;
use super::{Patches, file_of};
use crate::program::is_log_line;
use crate::{KubeError, Version};

impl Patches {
    /// Gives kubeadm one more patch at a time, in its own order, until it fails. None if it never does.
    pub(super) fn first_refused(
        &self,
        kubeadm: Version,
        attempt: impl Fn(&Self) -> Result<(), KubeError>,
    ) -> Option<KubeError> {
        let mut given = Self::default();
        if let Err(error) = attempt(&given) {
            return Some(error);
        }
        self.0.iter().filter(|(_, it)| has_patch_ending(it.path())).find_map(|(name, patch)| {
            given.0.insert(name.clone(), patch.clone());
            Some(match attempt(&given).err()? {
                KubeError::Command { output, .. } => {
                    let file = match name.strip_suffix(CARRIER) {
                        Some(target) => {
                            format!("that carries the hand edits to {}", file_of(target))
                        }
                        None => patch.path().display().to_string(),
                    };
                    KubeError::Patch { kubeadm, file, reason: reason(&output) }
                }
                other => other,
            })
        })
    }
}

/// The innermost error, which follows what kubeadm quotes.
fn reason(stderr: &str) -> String {
    /// Objects as JSON or as Go prints them, a place in kubeadm's source, and a value that
    /// YAML took for an alias.
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"( in)? '?\[?\{".*\}\]?'?|: \[?map\[.*\]| in scheme ".*"| '.*' referenced"#)
            .expect("a valid pattern")
    });
    let said = ["\n: ", " into runtime.Object: ", "\"/patches\": "]
        .into_iter()
        .fold(stderr, |text, mark| text.rsplit_once(mark).map_or(text, |(_, inner)| inner));
    let lines = said.lines().filter(|it| !is_log_line(it) && !it.starts_with("To see the stack"));
    QUOTED.replace_all(&lines.map(str::trim).collect::<Vec<_>>().join(" "), "").into_owned()
}
