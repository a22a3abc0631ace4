//! The command line that systemd will give the kubelet at its next start.
//!
//! The unit's files are read, because the running process and `systemctl show` lack whatever was
//! edited since the last start or reload, and the upgrade does both.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::flags::is_comment;
use crate::kubelet::{KUBEADM_FLAGS, Kubelet};
use crate::{KubeError, Machine};

type Variables = BTreeMap<String, String>;

#[derive(Clone, Default)]
pub struct Launch {
    pub arguments: Vec<String>,
    /// The unit's variables, without those that only hold arguments.
    pub environment: Variables,
    /// The arguments that come from kubeadm's file.
    kubeadms: Vec<String>,
}

impl Launch {
    /// Nothing if there is no unit, or if it starts a wrapper that is not running.
    pub fn on(machine: &Machine) -> Result<Option<Self>, KubeError> {
        let kubelet = Kubelet::on(machine)?;
        let hostname = machine.host.session()?.uname.node.clone();
        let mut service = Service::default();
        for text in unit_files(&kubelet) {
            service.read(&text.replace("%H", &hostname).replace("%%", "%"));
        }
        for pattern in &service.environment_files {
            for path in machine.host.glob(pattern)? {
                service.variables.extend(assignments(&machine.read(&path)?.unwrap_or_default()));
            }
        }
        let (mut words, environment) = service.expand();
        if let Some(process) = kubelet.wrapped_process() {
            words = process.text().lines().map(str::to_owned).collect();
        } else if !words.first().is_some_and(|program| program.ends_with("kubelet")) {
            return Ok(None);
        }
        let kubeadms = assignments(&machine.read(KUBEADM_FLAGS)?.unwrap_or_default());
        let kubeadms = kubeadms.values().flat_map(|value| split(value)).collect();
        Ok(Some(Self { arguments: words.into_iter().skip(1).collect(), environment, kubeadms }))
    }

    pub fn with_arguments(arguments: Vec<String>) -> Self {
        Self { arguments, ..Self::default() }
    }

    /// The value of a flag, which is named with its dashes. The last one counts.
    pub fn value_of(&self, flag: &str) -> Option<&str> {
        let value = self.arguments.iter().enumerate().rev().find_map(|(index, word)| {
            match word.strip_prefix(flag)? {
                "" => self.arguments.get(index + 1).map(String::as_str),
                rest => rest.strip_prefix('='),
            }
        });
        value.filter(|value| !value.is_empty())
    }

    /// As it is once kubeadm has taken these flags out of its own file. Elsewhere they stay.
    pub fn without_kubeadms(&self, flags: &[&str]) -> Self {
        let mut launch = self.clone();
        for word in &self.kubeadms {
            let name = word.trim_start_matches('-').split('=').next().unwrap_or_default();
            if flags.contains(&name)
                && let Some(index) = launch.arguments.iter().position(|it| it == word)
            {
                launch.arguments.remove(index);
            }
        }
        launch
    }
}

/// The unit, and then its drop-ins in the order of their names.
fn unit_files(kubelet: &Kubelet) -> Vec<&str> {
    let (mut texts, mut drop_ins) = (Vec::new(), BTreeMap::new());
    for file in &kubelet.files {
        let path = file.path();
        let folder = path.parent().and_then(Path::to_str).unwrap_or_default();
        if path.extension().is_some_and(|ending| ending == "service") {
            texts.push(file.text());
        } else if folder.ends_with("service.d") && path.extension().is_some_and(|it| it == "conf") {
            drop_ins.insert(path.file_name(), file.text());
        }
    }
    texts.extend(drop_ins.into_values());
    texts
}

#[derive(Default)]
struct Service {
    command: Vec<String>,
    variables: Variables,
    environment_files: Vec<String>,
}

impl Service {
    /// An empty value undoes what earlier lines gave the setting.
    fn read(&mut self, unit: &str) {
        let lines = unit.lines().filter(|line| !is_comment(line)).map(str::trim_end);
        let joined = lines.collect::<Vec<_>>().join("\n").replace("\\\n", " ");
        for (key, value) in joined.lines().filter_map(|line| line.split_once('=')) {
            match (key.trim(), value.trim()) {
                ("ExecStart", line) => self.command = split(line),
                ("Environment", "") => self.variables.clear(),
                ("Environment", line) => {
                    let words = split(line);
                    let pairs = words.iter().filter_map(|word| word.split_once('='));
                    self.variables.extend(pairs.map(|(name, value)| (name.into(), value.into())));
                }
                ("EnvironmentFile", "") => self.environment_files.clear(),
                ("EnvironmentFile", path) => {
                    self.environment_files.push(path.trim_start_matches('-').to_owned());
                }
                _ => {}
            }
        }
    }

    /// The command's words, and the variables that it does not use. `$NAME` as a whole word becomes
    /// any number of words, and `${NAME}` is replaced where it stands.
    fn expand(&self) -> (Vec<String>, Variables) {
        static BRACED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$\{(\w+)\}").expect("the pattern is valid"));
        let (mut words, mut unused) = (Vec::new(), self.variables.clone());
        let mut value = |name: &str| {
            unused.remove(name);
            self.variables.get(name).cloned().unwrap_or_default()
        };
        for word in &self.command {
            match word.strip_prefix('$').filter(|name| !name.starts_with(['{', '$'])) {
                Some(name) => words.extend(split(&value(name))),
                None => words
                    .push(BRACED.replace_all(word, |found: &Captures<'_>| value(&found[1])).into()),
            }
        }
        (words, unused)
    }
}

/// systemd puts up with a quote that is not closed.
fn split(line: &str) -> Vec<String> {
    shlex::split(line).unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect())
}

/// An environment file. A value may be quoted, and may go on over several lines.
fn assignments(text: &str) -> Variables {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        let value = r#"'([^']*)'|"((?:[^"\\]|\\.)*)"|((?:[^\n\\]|\\.)*)"#;
        Regex::new(&format!(r"(?ms)^[ \t]*(\w+)[ \t]*=[ \t]*(?:{value})"))
            .expect("the pattern is valid")
    });
    let assignment = |found: Captures<'_>| {
        let value = found.iter().skip(2).flatten().next().map_or("", |it| it.as_str());
        (found[1].to_owned(), value.replace("\\\n", "").replace("\\\"", "\"").trim().to_owned())
    };
    ASSIGNMENT.captures_iter(text).map(assignment).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_is_put_together_as_systemd_does() {
        let mut service = Service::default();
        service.read("[Service]\nExecStart=/bin/old\nEnvironment=\"A=--a=1 --b\" PROXY=p C=lost");
        service.read("ExecStart=\nExecStart=/bin/kubelet \\\n# $OFF \\\n $A $B $C $NONE --d=${D}");
        let file = "#B=--old\nB=\"--x=1 \\\n--y='a b'\"\nC=--c=<5% --e\nD='1 2'\n";
        service.variables.extend(assignments(file));
        let (words, unused) = service.expand();
        assert_eq!(words.join("|"), "/bin/kubelet|--a=1|--b|--x=1|--y=a b|--c=<5%|--e|--d=1 2");
        assert_eq!(unused.keys().collect::<Vec<_>>(), ["PROXY"]);
    }

    #[test]
    fn kubeadm_takes_a_flag_out_of_its_own_file_only() {
        let launch = Launch {
            arguments: split("--config-dir=/d --config /c --old=1 --kept --old=2"),
            kubeadms: split("--old=1 --kept"),
            ..Launch::default()
        };
        assert_eq!(launch.without_kubeadms(&["old"]).arguments[3..], ["--kept", "--old=2"]);
        assert_eq!(launch.value_of("--config"), Some("/c"));
    }
}
