//! `refit run`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use refit_config::Config;
use refit_engine::{Run, Settings, Survey, hosts_of};
use refit_event::Event;
use refit_module::{FlagKind, Invocation};
use refit_playbook::{PlaybookEntry, TagFilter};
use refit_value::Text;
use refit_value::source::Diagnostic;
use serde::{Deserialize, Serialize};

use super::flags::stored;
use super::invocation::Flags;
use super::launch::{Launch, Launcher, Refusal};
use super::links::{Link, syntax_check};
use super::listing::ListingFlags;
use super::{plain, resume};

#[derive(Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Args {
    /// Playbook files, or names of bundled playbooks such as push_k8s_images
    #[arg(required = true, value_name = "PLAYBOOK")]
    #[serde(with = "stored")]
    playbooks: Vec<PathBuf>,
    /// Run only tasks with these tags
    #[arg(short, long, value_delimiter = ',')]
    tags: Vec<String>,
    /// Leave out tasks with these tags
    #[arg(long, value_name = "TAGS", value_delimiter = ',')]
    skip_tags: Vec<String>,
    /// Start at the first task with this name
    #[arg(long, value_name = "NAME")]
    start_at_task: Option<String>,
    /// Ask before each task
    #[arg(long)]
    step: bool,
    /// Run handlers even on hosts that have failed
    #[arg(long)]
    force_handlers: bool,
    /// Begin with the --extra-vars of this earlier run, which its journal keeps
    #[arg(long, value_name = "RUN")]
    #[serde(skip)]
    extra_vars_of: Option<String>,
    /// Load the playbooks, and run nothing
    #[arg(long)]
    #[serde(skip)]
    syntax_check: bool,
    #[command(flatten)]
    #[serde(skip)]
    listing: ListingFlags,
}

impl Args {
    pub fn run(self, mut launcher: Launcher) -> Result<ExitCode, Diagnostic> {
        launcher.playbooks = self.names();
        if self.step && !io::stdin().is_terminal() {
            let error = Diagnostic::invalid("--step needs a terminal");
            return launcher.refuse(error.help("use --start-at-task or --tags"));
        }
        let mut config = match Config::load() {
            Ok(config) => config,
            Err(error) => return launcher.refuse(error),
        };
        config.force_handlers |= self.force_handlers;
        if self.syntax_check {
            // A linter has neither the vault's password nor the credentials of a script.
            config.inventory_any_unparsed_is_failed.0.get_or_insert(false);
        }
        let settings = Settings {
            tags: self.tag_filter(&config.tags_run, &config.tags_skip),
            start_at_task: self.start_at_task.clone(),
            step: self.step,
            playbook_folders: self.playbooks.iter().filter_map(|path| folder_of(path)).collect(),
            ..Settings::default()
        };
        launcher.launch(config, settings, |launch| self.play(launch))
    }

    pub fn inherited_variables(&self) -> Result<Vec<String>, Diagnostic> {
        self.extra_vars_of.as_deref().map_or(Ok(Vec::new()), resume::extra_vars_of)
    }

    pub fn describe(&self, invocation: &mut Invocation) {
        invocation.command = [vec!["run".to_owned()], self.names()].concat();
        Flags::of(invocation, FlagKind::Work)
            .values("--tags", &self.tags)
            .values("--skip-tags", &self.skip_tags)
            .values("--start-at-task", &self.start_at_task)
            .switch("--step", self.step)
            .switch("--force-handlers", self.force_handlers);
    }

    /// `--tags` and `--skip-tags`, added to the tags that the configuration gives.
    fn tag_filter(&self, run: &[String], skip: &[String]) -> TagFilter {
        let tags = |configured: &[String], given: &[String]| {
            configured.iter().chain(given).map(|tag| tag.trim().to_owned()).collect()
        };
        TagFilter { only: tags(run, &self.tags), skip: tags(skip, &self.skip_tags) }
    }

    /// A bundled playbook is only safe as a whole. So flags that would skip some of its tasks are
    /// refused before anything runs.
    fn keep_bundled_whole(&self, run: &Run, entries: &[PlaybookEntry]) -> Result<(), Diagnostic> {
        let plays = PlaybookEntry::plays(entries);
        let mut tasks = plays.iter().flat_map(|play| play.tasks());
        if self.step
            && let Some(bundled) = tasks.find_map(|task| task.keywords.bundled.as_ref())
        {
            let error = Diagnostic::invalid(format!("--step could skip steps of {bundled}"));
            return Err(error.help("--check shows what it would do"));
        }
        let mut used = plays.iter().filter_map(|play| play.keywords.bundled.as_ref());
        let untagged = used.find(|bundled| bundled.outer_tags == 0);
        let Some(bundled) = untagged.filter(|_| !run.settings.tags.selects(&[])) else {
            return Ok(());
        };
        let given = self.tag_filter(&[], &[]);
        let skips =
            |skip: &[String]| !TagFilter { only: Vec::new(), skip: skip.into() }.selects(&[]);
        let (source, is_flag) = match () {
            () if skips(&given.skip) => ("--skip-tags", true),
            () if !given.selects(&[]) => ("--tags", true),
            () if skips(&run.config.tags_skip) => ("`[tags] skip` or ANSIBLE_SKIP_TAGS", false),
            () => ("`[tags] run` or ANSIBLE_RUN_TAGS", false),
        };
        if !is_flag && !bundled.is_imported {
            let message = format!("{source} does not apply to {bundled}, which runs whole");
            run.files.sink().emit(Event::Diagnostic(&Diagnostic::warning(message)));
            return Ok(());
        }
        // To run it all the same could upgrade a cluster that the filter was meant to spare.
        let help = if bundled.is_imported {
            "give its import_playbook a tag, which then chooses all of it or none, or the tag `always`"
        } else {
            "run it without the flag: it does only what is left"
        };
        Err(Diagnostic::invalid(format!("{source} would skip the steps of {bundled}")).help(help))
    }

    fn names(&self) -> Vec<String> {
        self.playbooks.iter().map(|path| path.display().to_string()).collect()
    }

    fn play(&self, launch: &mut Launch) -> Result<u8, Refusal> {
        let is_for_linter = self.syntax_check && Link::in_use().is_some();
        let load = |path: &PathBuf| {
            let loaded = launch.run.library().playbook(path);
            if is_for_linter { syntax_check::accept(launch, loaded) } else { launch.accept(loaded) }
        };
        let playbooks = self.playbooks.iter().map(load).collect::<Result<Vec<_>, _>>()?;
        playbooks.iter().try_for_each(|entries| self.keep_bundled_whole(&launch.run, entries))?;
        let names = self.names();
        if self.syntax_check || self.listing.is_wanted() {
            for (name, entries) in names.iter().zip(&playbooks) {
                let listing = self.listing.describe(&launch.run, entries)?;
                plain::print(format!("\nplaybook: {name}\n{listing}").as_bytes())?;
            }
            return Ok(0);
        }
        let refusals: Vec<_> =
            playbooks.iter().flat_map(|entries| Survey::refusals(&launch.run, entries)).collect();
        if !refusals.is_empty() {
            return Err(Refusal(refusals));
        }
        require_hosts_for_bundled(&launch.run, &names, &playbooks)?;
        let ending = launch.play(&names, &playbooks)?;
        if let Some(playbook) = self.playbooks.last().filter(|_| !ending.lost.is_empty()) {
            write_retry_file(&launch.run.config, playbook, &ending.lost)?;
        }
        Ok(ending.exit_code)
    }
}

/// Nothing for the name of a bundled playbook, or of one in a collection.
fn folder_of(playbook: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(playbook).ok().filter(|path| path.is_file())?;
    path.parent().map(Path::to_owned)
}

/// A play without hosts succeeds, but an upgrade that found no node must not look like one that ran.
fn require_hosts_for_bundled(
    run: &Arc<Run>,
    names: &[String],
    playbooks: &[Vec<PlaybookEntry>],
) -> Result<(), Diagnostic> {
    for (name, entries) in names.iter().zip(playbooks) {
        let plays = PlaybookEntry::plays(entries);
        // A play of the user's may yet add the hosts.
        if !plays.iter().all(|play| play.keywords.bundled.is_some()) {
            break;
        }
        if let Some(first) = plays.first()
            && hosts_of(run, first)?.is_empty()
        {
            let message = format!("{name} has nothing to act on: no host matches {}", first.hosts);
            return Err(Diagnostic::invalid(message).help("check the groups of -i, and --limit"));
        }
    }
    Ok(())
}

/// Lists the hosts that failed or were unreachable, for `--limit @FILE`.
fn write_retry_file(config: &Config, playbook: &Path, lost: &[Text]) -> Result<(), Diagnostic> {
    if !config.retry_files_enabled {
        return Ok(());
    }
    let beside = playbook.with_extension("retry");
    let path = match (&config.retry_files_save_path, beside.file_name()) {
        (Some(folder), Some(name)) => folder.join(name),
        _ => beside,
    };
    let mut lines: Vec<_> = lost.iter().map(|host| format!("{host}\n")).collect();
    lines.sort();
    let written = path
        .parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| std::fs::write(&path, lines.concat()));
    plain::note(&match written {
        Ok(()) => format!("to retry, use: --limit @{}", path.display()),
        Err(error) => format!("warning: cannot write {}: {error}", path.display()),
    });
    Ok(())
}
