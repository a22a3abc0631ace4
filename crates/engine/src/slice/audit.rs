//! Finds the reasons why a playbook cannot be sliced, before anything runs.

use std::collections::HashSet;
use std::sync::LazyLock;

use indexmap::IndexMap;
use refit_config::Config;
use refit_playbook::{Keyword, Play, Task};
use refit_value::source::{Diagnostic, Position};
use regex::Regex;

use super::objections::{self, refusal};

/// `hostvars[host].name` and `map('extract', hostvars, 'name')`, in their spellings.
static READ: LazyLock<Regex> = LazyLock::new(|| {
    let index = r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]";
    let pattern =
        format!(r#"\bhostvars(?:(?:{index}|\.\w+)(?:\.|\[\s*['"])|\s*,\s*\[?\s*['"])(\w+)"#);
    Regex::new(&pattern).expect("a valid pattern")
});
static PLAY_HOSTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"\b({})\b", objections::PLAY_HOSTS.join("|"))).expect("a valid pattern")
});

/// Facts that plays commonly read of other hosts. Reading any other fact fails at run time.
const FACTS: [&str; 8] = [
    "ansible_facts",
    "ansible_all_ipv4_addresses",
    "ansible_default_ipv4",
    "ansible_default_ipv6",
    "ansible_fqdn",
    "ansible_hostname",
    "ansible_local",
    "ansible_nodename",
];

#[derive(Default)]
pub struct Audit {
    /// By message, because every task inherits a play's keywords and would repeat the refusal.
    refusals: IndexMap<String, Diagnostic>,
    /// The variables that are read of other hosts, and where.
    read: IndexMap<String, Option<Position>>,
    /// The variables that tasks set.
    learned: HashSet<String>,
    delegates_facts: bool,
}

impl Audit {
    pub fn play(&mut self, play: &Play) {
        self.refuse(objections::to_play(play));
    }

    pub fn task(&mut self, task: &Task, config: &Config) {
        self.refuse(objections::to_task(task, config));
        self.delegates_facts |= task.keywords.get(Keyword::DelegateFacts).next().is_some();
        self.learned.extend(task.register.iter().map(ToString::to_string));
        if refit_module::traits_of(&task.action).sets_variables {
            self.learned.extend(task.arguments.given.named().map(|(name, _)| name.to_owned()));
        }
    }

    /// `position` finds where a word of the template is in its file.
    pub fn template(&mut self, text: &str, position: impl Fn(&str) -> Option<Position>) {
        for read in READ.captures_iter(text) {
            if read.get(1).is_none_or(|host| host.as_str().trim() != "inventory_hostname") {
                self.read.entry(read[2].to_owned()).or_insert_with(|| position(&read[0]));
            }
        }
        if let Some(name) = PLAY_HOSTS.find(text).map(|found| found.as_str()) {
            let refused = refusal(&format!("`{name}`"), "it lacks the hosts of the other slices");
            self.refuse(Some(
                Diagnostic { position: position(name), ..refused }.help("use `groups`"),
            ));
        }
    }

    pub fn finish(mut self, config: &Config) -> Vec<Diagnostic> {
        let is_cached = !config.fact_caching.ends_with("memory");
        for (name, position) in std::mem::take(&mut self.read) {
            let is_fact = FACTS.contains(&name.as_str()) && !is_cached;
            if (is_fact || self.learned.contains(&name)) && !self.delegates_facts {
                let what = format!("a template that reads `{name}` of other hosts");
                let refused = refusal(&what, "only a host's own slice learns it");
                self.refuse(Some(Diagnostic { position, ..refused }));
            }
        }
        self.refusals.into_values().collect()
    }

    fn refuse(&mut self, refusal: Option<Diagnostic>) {
        if let Some(refusal) = refusal {
            self.refusals.entry(refusal.message.clone()).or_insert(refusal);
        }
    }
}
