//! `refit exec`: one module on some hosts, as a playbook of one task.

use std::path::PathBuf;
use std::process::ExitCode;

use refit_config::Config;
use refit_engine::{Settings, hosts_of};
use refit_module::{FlagKind, Invocation};
use refit_playbook::PlaybookEntry;
use refit_record::AdHoc;
use refit_value::map;
use refit_value::source::Diagnostic;
use refit_value::{Map, Value};
use serde::{Deserialize, Serialize};

use super::flags::stored;
use super::invocation::Flags;
use super::launch::{Launch, Launcher, Refusal};
use super::plain;

#[derive(Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Args {
    /// The hosts, as a pattern
    pattern: String,
    /// The module [default: command]
    #[arg(short, long, value_name = "NAME")]
    module_name: Option<String>,
    /// The module's arguments: key=value pairs, JSON, or a command line
    #[arg(short, long = "args", value_name = "ARGS", allow_hyphen_values = true)]
    arguments: Option<String>,
    /// End the task after this long
    #[arg(long, value_name = "SECONDS")]
    task_timeout: Option<u32>,
    /// Run as a job that may take this long
    #[arg(short = 'B', long, value_name = "SECONDS")]
    background: Option<u32>,
    /// With 0, leave the job running
    #[arg(short = 'P', long, value_name = "SECONDS")]
    poll: Option<u32>,
    /// The folder whose group_vars, roles and files apply
    #[arg(long, value_name = "FOLDER")]
    #[serde(with = "stored")]
    playbook_dir: Option<PathBuf>,
    /// List the hosts, and run nothing
    #[arg(long)]
    #[serde(skip)]
    list_hosts: bool,
    /// Print each host's result on one line
    #[arg(short, long)]
    one_line: bool,
    /// Also write each host's result, as JSON, into this folder
    #[arg(short, long, value_name = "FOLDER")]
    #[serde(with = "stored")]
    tree: Option<PathBuf>,
}

impl Args {
    pub fn run(self, mut launcher: Launcher) -> Result<ExitCode, Diagnostic> {
        launcher.ad_hoc = Some(AdHoc { one_line: self.one_line, tree: self.tree.clone() });
        launcher.playbooks = vec!["exec".into()];
        match Config::load() {
            Ok(config) => {
                let folder = self.playbook_dir.as_ref().or(config.playbook_dir.as_ref());
                let playbook_folders = folder.into_iter().flat_map(std::path::absolute).collect();
                let settings = Settings { playbook_folders, ..Settings::default() };
                launcher.launch(config, settings, |launch| self.play(launch))
            }
            Err(error) => launcher.refuse(error),
        }
    }

    pub fn describe(&self, invocation: &mut Invocation) {
        invocation.command = vec!["exec".to_owned(), self.pattern.clone()];
        Flags::of(invocation, FlagKind::Work)
            .values("--module-name", &self.module_name)
            .values("--args", &self.arguments)
            .values("--task-timeout", self.task_timeout)
            .values("--background", self.background)
            .values("--poll", self.poll)
            .paths("--playbook-dir", &self.playbook_dir)
            .switch("--one-line", self.one_line);
        Flags::of(invocation, FlagKind::Report).paths("--tree", &self.tree);
    }

    fn play(&self, launch: &mut Launch) -> Result<u8, Refusal> {
        let config = &launch.run.config;
        let tasks = if self.list_hosts { Vec::new() } else { vec![self.task(config)?] };
        let play = map! { "hosts" => &self.pattern, "gather_facts" => false, "tasks" => tasks };
        let dir = self
            .playbook_dir
            .clone()
            .or_else(|| config.playbook_dir.clone())
            .unwrap_or_else(|| ".".into());
        let entries =
            launch.accept(launch.run.library().inline_playbook(&vec![play].into(), &dir))?;
        if !self.list_hosts {
            return Ok(launch.play(&["exec".into()], &[entries])?.exit_code);
        }
        for play in PlaybookEntry::plays(&entries) {
            let hosts = hosts_of(&launch.run, play)?;
            let lines: Vec<_> = hosts.iter().map(|host| format!("    {host}\n")).collect();
            plain::print(format!("  hosts ({}):\n{}", hosts.len(), lines.concat()).as_bytes())?;
        }
        Ok(0)
    }

    fn task(&self, config: &Config) -> Result<Map, Diagnostic> {
        let module = self.module_name.as_ref().unwrap_or(&config.module_name);
        let text = self.arguments.as_ref().or(config.module_args.as_ref());
        if text.is_none() && ["command", "shell", "raw", "script"].contains(&module.as_str()) {
            return Err(Diagnostic::invalid(format!("the {module} module needs arguments"))
                .help("give them with -a"));
        }
        let json = text
            .and_then(|text| Value::from_json(text).ok())
            .filter(|json| json.as_map().is_some());
        let mut task = map! { module => json.unwrap_or_else(|| text.into()) };
        let keywords =
            [("timeout", self.task_timeout), ("async", self.background), ("poll", self.poll)];
        task.extend(
            keywords.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))),
        );
        Ok(task)
    }
}
