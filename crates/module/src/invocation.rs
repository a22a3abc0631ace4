//! The command that started a run, from which a module makes the command that comes next.

use std::fmt;

use refit_event::Sink;
use refit_value::source::is_secret_name;
use serde::{Deserialize, Serialize};

const EXTRA_VARS: &str = "-e";
const LIMIT: &str = "--limit";
const CHECK: &str = "--check";
const MODULE_ARGUMENTS: &str = "--args";

/// It holds secrets in clear until it is [`Self::redacted`]. A cluster keeps that form, so a new
/// field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Invocation {
    /// As it was typed: `refit`, or a path.
    pub program: String,
    /// The working folder, which relative paths start from.
    pub directory: String,
    /// The user's shell is in another folder, as it may be for `refit resume`.
    #[serde(skip)]
    pub is_elsewhere: bool,
    pub environment: Vec<(String, String)>,
    /// The names of the entries that were taken out of `environment`, as a flag's value is.
    pub withheld_environment: Vec<String>,
    /// Such as `run` and the playbooks.
    pub command: Vec<String>,
    pub flags: Vec<Flag>,
    /// The name by which `refit resume` and `refit logs` find the run.
    pub run: String,
    /// `refit resume` starts it as a new run, even without `--from-start`.
    pub restarts: bool,
    /// It differs from the run's in more than added variables, so `refit resume` is not the same.
    pub is_altered: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flag {
    pub name: String,
    pub value: FlagValue,
    pub kind: FlagKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FlagValue {
    None,
    Text(String),
    /// It is a secret, or cannot be printed. The run's journal has it.
    Withheld,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FlagKind {
    /// Which hosts there are, and how this jump host reaches them.
    Site,
    Variables,
    /// A variable that the run itself was not given.
    AddedVariable,
    /// What is run, where and when.
    Work,
    /// Where the outcome is written.
    Report,
}

impl Flag {
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            FlagValue::Text(text) => Some(text),
            FlagValue::None | FlagValue::Withheld => None,
        }
    }

    pub fn is_variables(&self) -> bool {
        matches!(self.kind, FlagKind::Variables | FlagKind::AddedVariable)
    }

    /// Whether it is `-e name=value` and no more.
    fn only_sets(&self, name: &str) -> bool {
        let pair = self.text().filter(|text| !text.contains(char::is_whitespace));
        self.is_variables() && pair.and_then(|it| it.split_once('=')).is_some_and(|it| it.0 == name)
    }

    fn can_be_shown(&self, sink: &dyn Sink) -> bool {
        let Some(text) = self.text() else { return true };
        // A password may be too short to be masked, so its name decides too.
        let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        let has_names = self.is_variables() || self.name == MODULE_ARGUMENTS;
        let names_secret = has_names && !text.starts_with('@') && words.any(is_secret_name);
        !names_secret && is_printable(text, sink) && is_printable(&self.to_string(), sink)
    }
}

impl Invocation {
    /// Adds `-e name=value`.
    pub fn with_variable(mut self, name: &str, value: impl fmt::Display) -> Self {
        let value = value.to_string();
        let is_plain = !value.contains(|c: char| c.is_whitespace() || r#"'"\{"#.contains(c));
        let text = if is_plain {
            format!("{name}={value}")
        } else {
            serde_json::json!({name: value}).to_string()
        };
        self.flags.retain(|flag| !flag.only_sets(name));
        self.with(EXTRA_VARS, FlagValue::Text(text), FlagKind::AddedVariable)
    }

    /// Empties a variable, if the command line may set it.
    pub fn clearing(self, name: &str) -> Self {
        let mut variables = self.flags.iter().filter(|flag| flag.is_variables());
        let is_set = variables.any(|flag| flag.text().is_none_or(|text| text.contains(name)));
        if is_set { self.with_variable(name, "") } else { self }
    }

    /// What a run with `--check` stands for. Its reports are not written over.
    pub fn for_real(self) -> Self {
        self.without(|flag| flag.name == CHECK || flag.kind == FlagKind::Report)
    }

    /// Another playbook, on the whole inventory and with the same variables.
    pub fn for_playbook(mut self, name: &str) -> Self {
        self.command = vec!["run".to_owned(), name.to_owned()];
        self.without(|flag| matches!(flag.kind, FlagKind::Work | FlagKind::Report))
    }

    /// As [`Self::for_playbook`], but within the same `--limit`.
    pub fn for_playbook_within_limit(self, name: &str) -> Self {
        let limits: Vec<_> = self.flags.iter().filter(|flag| flag.name == LIMIT).cloned().collect();
        let mut other = self.for_playbook(name);
        other.flags.extend(limits);
        other
    }

    pub fn unlimited(self) -> Self {
        self.without(|flag| flag.name == LIMIT)
    }

    pub fn limited_to(self, hosts: &[String]) -> Self {
        self.unlimited().with(LIMIT, FlagValue::Text(hosts.join(",")), FlagKind::Work)
    }

    /// The command that prints the run's failures.
    pub fn failed_logs(&self) -> String {
        let program = quote(&self.program);
        format!("{program} logs {} --failed", quote(&self.run))
    }

    /// A line for a shell, without secrets.
    pub fn line(&self, sink: &dyn Sink) -> String {
        self.clone().redacted(sink).to_string()
    }

    pub fn redacted(self, sink: &dyn Sink) -> Self {
        self.showing_only(
            |(name, value)| is_printable(&format!("{name}={}", quote(value)), sink),
            |flag| flag.can_be_shown(sink),
        )
    }

    /// Withholds every value that `other` does not show.
    pub fn redacted_like(self, other: &Self) -> Self {
        self.showing_only(
            |entry| other.environment.contains(entry),
            |flag| flag.text().is_none() || other.flags.contains(flag),
        )
    }

    fn showing_only(
        mut self,
        shows_entry: impl Fn(&(String, String)) -> bool,
        shows_flag: impl Fn(&Flag) -> bool,
    ) -> Self {
        let withheld = self.environment.extract_if(.., |entry| !shows_entry(entry));
        self.withheld_environment.extend(withheld.map(|(name, _)| name));
        for flag in self.flags.iter_mut().filter(|flag| !shows_flag(flag)) {
            flag.value = FlagValue::Withheld;
        }
        self
    }

    fn with(mut self, name: &str, value: FlagValue, kind: FlagKind) -> Self {
        self.flags.push(Flag { name: name.to_owned(), value, kind });
        self
    }

    fn without(mut self, is_dropped: impl Fn(&Flag) -> bool) -> Self {
        self.flags.retain(|flag| !is_dropped(flag));
        Self { is_altered: true, ..self }
    }
}

/// What is withheld is taken from the run's journal, by `refit resume` or `--extra-vars-of`. Where
/// neither serves, the shell is made to demand it, since without it the command might do more.
impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let withheld = || self.flags.iter().filter(|flag| flag.value == FlagValue::Withheld);
        let (program, run) = (quote(&self.program), quote(&self.run));
        let has_journal = !self.run.is_empty();
        let withholds = withheld().next().is_some() || !self.withheld_environment.is_empty();
        let is_resumed = has_journal && !self.is_altered && withholds;
        let inherits = has_journal && withheld().any(|flag| flag.kind == FlagKind::Variables);
        let mut demands = 0;
        let mut demand = |name: &str| {
            demands += 1;
            let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c), "");
            format!(r#""${{WITHHELD_{demands}:?give the value of {name}, which is masked}}""#)
        };
        if self.is_elsewhere {
            write!(f, "cd {} && ", quote(&self.directory))?;
        }
        if is_resumed {
            write!(
                f,
                "{program} resume {run}{}",
                if self.restarts { "" } else { " --from-start" }
            )?;
        } else {
            for (name, value) in &self.environment {
                write!(f, "{}={} ", quote(name), quote(value))?;
            }
            for name in &self.withheld_environment {
                write!(f, "{}={} ", quote(name), demand(name))?;
            }
            f.write_str(&program)?;
            self.command.iter().try_for_each(|word| write!(f, " {}", quote(word)))?;
            if inherits {
                write!(f, " --extra-vars-of {run}")?;
            }
        }
        let is_written = |flag: &&Flag| match flag.kind {
            FlagKind::Report if flag.value == FlagValue::Withheld => false,
            FlagKind::AddedVariable => true,
            FlagKind::Variables => !is_resumed && !inherits,
            FlagKind::Site | FlagKind::Work | FlagKind::Report => !is_resumed,
        };
        self.flags.iter().filter(is_written).try_for_each(|flag| match flag.value {
            FlagValue::Withheld => write!(f, " {flag} {}", demand(&flag.name)),
            FlagValue::None | FlagValue::Text(_) => write!(f, " {flag}"),
        })
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = quote(&self.name);
        let Some(text) = self.text() else { return f.write_str(&name) };
        // After a space it would be taken for another flag.
        let joint = if text.starts_with('-') { '=' } else { ' ' };
        write!(f, "{name}{joint}{}", quote(text))
    }
}

/// Whether the console shows it as it is.
fn is_printable(text: &str, sink: &dyn Sink) -> bool {
    !text.contains(|c: char| c.is_control() || c == char::REPLACEMENT_CHARACTER)
        && sink.mask(text) == text
}

/// `name=value` needs no quotes as an argument, and reads better without them.
fn quote(word: &str) -> String {
    let is_plain = |part: &str| refit_host::quote(part) == part;
    match word.split_once('=') {
        Some((name, value)) if is_plain(name) && (value.is_empty() || is_plain(value)) => {
            word.to_owned()
        }
        _ => refit_host::quote(word),
    }
}
