//! How a node runs containerd, as systemd, the process and the package database tell.

use serde::{Deserialize, Serialize};

use super::release;
use crate::program::output;
use crate::{KubeError, Machine, Version};

pub const UNIT: &str = "containerd";
const DEFAULT_CONFIGURATION: &str = "/etc/containerd/config.toml";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Installation {
    /// Holds containerd, its shims and ctr.
    pub folder: String,
    /// It need not exist.
    pub configuration: String,
    /// The running program, even if its file has been replaced.
    #[serde(skip)]
    pub running: String,
}

impl Installation {
    pub fn on(machine: &Machine) -> Result<Self, KubeError> {
        let refusal = |cause: String| KubeError::Blocked {
            what: format!("refit cannot tell how {} runs containerd", machine.name),
            causes: vec![cause],
        };
        let process = unit_property(machine, "MainPID")?;
        if matches!(process.as_str(), "" | "0") {
            return Err(refusal(format!("the unit {UNIT} does not run")));
        }
        let start = unit_property(machine, "ExecStart")?;
        let program = start.split_whitespace().find_map(|word| word.strip_prefix("path="));
        let program = program.unwrap_or_default();
        let Some(folder) = program.strip_suffix("/containerd") else {
            return Err(refusal(format!("the unit {UNIT} starts {program} in its place")));
        };
        let line = output(&*machine.host, &["cat", &format!("/proc/{process}/cmdline")])?;
        let configuration = configuration_in(&line.split('\0').collect::<Vec<_>>());
        if !configuration.starts_with('/') {
            return Err(refusal(format!("its --config {configuration} is no absolute path")));
        }
        Ok(Self {
            folder: machine.host.real_path(folder)?,
            configuration: configuration.to_owned(),
            running: format!("/proc/{process}/exe"),
        })
    }

    pub fn program(&self) -> String {
        format!("{}/containerd", self.folder)
    }

    /// The file that holds the configuration, which its path may be a link to, and its content.
    pub fn configuration_file(
        &self,
        machine: &Machine,
    ) -> Result<Option<(String, String)>, KubeError> {
        if machine.host.stat(&self.configuration)?.is_none() {
            return Ok(None);
        }
        let path = machine.host.real_path(&self.configuration)?;
        let content = String::from_utf8(machine.host.read(&path)?)
            .map_err(|error| KubeError::unreadable(&path, error))?;
        Ok(Some((path, content)))
    }

    /// The unit's soft and hard limit on open files, which containers inherit.
    pub fn open_files(machine: &Machine) -> Result<String, KubeError> {
        let soft = unit_property(machine, "LimitNOFILESoft")?;
        Ok(format!("{soft}:{}", unit_property(machine, "LimitNOFILE")?))
    }

    /// The images that were pulled as Docker schema 1. Only 1.6.25, 1.7.8 and later mark them.
    pub fn schema_1_images(&self, machine: &Machine, socket: &str) -> Result<String, KubeError> {
        let ctr = format!("{}/ctr", self.folder);
        let filter = r#"labels."io.containerd.image/converted-docker-schema1""#;
        let list = ["--address", socket, "--namespace", "k8s.io", "images", "list", "-q", filter];
        let names = output(&*machine.host, &[&[ctr.as_str()], &list[..]].concat())?;
        let names: Vec<_> = names.lines().filter(|name| !name.contains("sha256:")).collect();
        Ok(names.join(", "))
    }
}

/// Nothing if the program is missing or does not run.
pub fn version_of(machine: &Machine, program: &str) -> Option<Version> {
    release(output(&*machine.host, &[program, "--version"]).ok()?.split_whitespace().nth(2)?)
}

fn unit_property(machine: &Machine, name: &str) -> Result<String, KubeError> {
    let shown = output(&*machine.host, &["systemctl", "show", "--property", name, UNIT])?;
    Ok(shown.split_once('=').map_or("", |(_, value)| value).to_owned())
}

/// Go takes a flag with one dash or two.
fn configuration_in<'a>(words: &[&'a str]) -> &'a str {
    let value = |(index, word): (usize, &&'a str)| {
        let flag = word.strip_prefix('-')?.trim_start_matches('-');
        match flag.split_once('=') {
            Some(("c" | "config", value)) => Some(value),
            None if matches!(flag, "c" | "config") => words.get(index + 1).copied(),
            _ => None,
        }
    };
    words.iter().enumerate().find_map(value).unwrap_or(DEFAULT_CONFIGURATION)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_configuration_among_the_flags() {
        assert_eq!(configuration_in(&["containerd", "-l", "info"]), DEFAULT_CONFIGURATION);
        assert_eq!(configuration_in(&["containerd", "-c", "/a.toml"]), "/a.toml");
        assert_eq!(configuration_in(&["containerd", "--config=/a.toml"]), "/a.toml");
    }
}
