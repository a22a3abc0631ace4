//! A run's command line, with the flags that were given to `refit resume` laid over it.

use std::ffi::{OsStr, OsString};
use std::iter;
use std::path::{self, Path};

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory};
use refit_value::source::Diagnostic;

use crate::Cli;
use crate::launch::LaunchFlags;

/// Ways to give the same password, of which a new one replaces all the old.
const FAMILIES: [&[&str]; 3] = [
    &["ask_pass", "connection_password_file"],
    &["ask_become_pass", "become_password_file"],
    &["ask_vault_pass", "vault_password_file", "vault_id"],
];

/// The flags of [`LaunchFlags`], as they were typed.
pub struct Overrides(Vec<Word>);

struct Word {
    /// The argument that it belongs to.
    id: String,
    /// `--name`, or nothing for a positional argument.
    flag: Option<String>,
    value: Option<OsString>,
}

impl Overrides {
    pub fn apply(&self, earlier: &[OsString]) -> Result<Vec<OsString>, Diagnostic> {
        let root = Cli::command();
        let line = iter::once(OsStr::new("refit")).chain(earlier.iter().map(OsString::as_os_str));
        let matches = root.clone().try_get_matches_from(line).map_err(unusable)?;
        let (mut command, mut matches, mut arguments) = (&root, &matches, Vec::new());
        while let Some((name, inner)) = matches.subcommand()
            && let Some(subcommand) = command.find_subcommand(name)
        {
            arguments.push(name.into());
            (command, matches) = (subcommand, inner);
        }
        let mut old = words(command, matches);
        let has_check = |words: &[Word]| words.iter().any(|word| word.id == "check");
        if has_check(&self.0) && !has_check(&old) {
            return Err(Diagnostic::invalid("a real run cannot be resumed with --check"));
        }
        old.retain(|word| !self.0.iter().any(|new| new.replaces(word)));
        let (flags, positionals): (Vec<_>, Vec<_>) = old.iter().partition(|it| it.flag.is_some());
        arguments.extend(flags.into_iter().chain(&self.0).map(Word::spelled));
        arguments.push("--".into());
        arguments.extend(positionals.into_iter().map(Word::spelled));
        Ok(arguments)
    }
}

impl Word {
    fn replaces(&self, old: &Self) -> bool {
        let are_kin = |family: &&[&str]| [self, old].iter().all(|it| family.contains(&&*it.id));
        (self.id == old.id && (self.id != "extra_vars" || old.names_lost_file()))
            || FAMILIES.iter().any(are_kin)
    }

    /// Such as `-e @<(secrets)`, whose pipe is gone.
    fn names_lost_file(&self) -> bool {
        let path = self.value.as_ref().and_then(|value| value.to_str()?.strip_prefix('@'));
        path.is_some_and(|path| !Path::new(path).exists())
    }

    fn spelled(&self) -> OsString {
        let parts = self.flag.iter().map(OsStr::new).chain(self.value.as_deref());
        parts.collect::<Vec<_>>().join(OsStr::new("="))
    }

    /// The run goes on in its own folder, but these paths are relative to the user's.
    fn anchor(&mut self, arg: &Arg) {
        let Some(text) = self.value.as_deref().and_then(OsStr::to_str) else { return };
        let kind = arg.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str());
        let (prefix, name) = match (kind, text.find('@')) {
            ("FILE" | "FOLDERS", _) if text != "-" => ("", text),
            ("VARS" | "PATTERN", Some(0)) => text.split_at(1),
            ("[ID@]SOURCE", Some(at)) if Path::new(&text[at + 1..]).exists() => {
                text.split_at(at + 1)
            }
            ("[ID@]SOURCE" | "SOURCE", _) if Path::new(text).exists() => ("", text),
            _ => return,
        };
        if let Ok(absolute) = path::absolute(name) {
            self.value = Some([OsStr::new(prefix), absolute.as_os_str()].into_iter().collect());
        }
    }
}

fn words(command: &clap::Command, matches: &ArgMatches) -> Vec<Word> {
    command.get_arguments().flat_map(|arg| words_of(arg, matches)).collect()
}

fn words_of(arg: &Arg, matches: &ArgMatches) -> Vec<Word> {
    let id = arg.get_id().as_str();
    let values = match arg.get_action() {
        _ if !matches.ids().any(|known| known == id) => Vec::new(),
        _ if matches.value_source(id) != Some(ValueSource::CommandLine) => Vec::new(),
        ArgAction::Count => vec![None; matches.get_count(id).into()],
        ArgAction::SetTrue | ArgAction::SetFalse => vec![None],
        _ => matches.get_raw(id).into_iter().flatten().map(|it| Some(it.to_owned())).collect(),
    };
    let flag = arg.get_long().map(|name| format!("--{name}"));
    values.into_iter().map(|value| Word { id: id.into(), flag: flag.clone(), value }).collect()
}

/// Says no more than the kind of error, because the flags may hold secrets.
pub fn unusable(error: clap::Error) -> Diagnostic {
    Diagnostic::invalid(format!("this refit cannot use the run's flags: {}", error.kind()))
}

impl clap::Args for Overrides {
    fn augment_args(command: clap::Command) -> clap::Command {
        LaunchFlags::augment_args(command).mut_arg("check", |check| check.hide(true))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Overrides {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let flags = <Self as clap::Args>::augment_args(clap::Command::new("resume"));
        let mut all = Vec::new();
        for arg in flags.get_arguments() {
            let mut words = words_of(arg, matches);
            words.iter_mut().for_each(|word| word.anchor(arg));
            all.extend(words);
        }
        Ok(Self(all))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}
