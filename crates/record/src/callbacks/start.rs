//! Decides whether a run has callback plugins, and loads them.

use std::io;
use std::time::Duration;

use refit_config::Config;
use refit_engine::{Run, outline_of_run};
use refit_python::{Dedicated, Error};
use refit_value::{Map, Value, map};
use rustix::fs::{Stat, fstat};

use super::{Callbacks, ask, call, is_set, texts, warn, why};
use crate::options::{Format, Options};
use crate::recorder::Recorder;

/// The console is this plugin.
const DEFAULT: [&str; 3] = ["default", "ansible.builtin.default", "ansible.legacy.default"];
/// community.general 12 dropped this plugin for `callback_result_format = yaml`.
const YAML: [&str; 2] = ["yaml", "community.general.yaml"];
/// Loading imports much of Ansible, however little time a callback is given.
const LOADING: Duration = Duration::from_mins(1);

pub struct CallbackSetup<'a> {
    pub run: &'a Run,
    pub playbooks: &'a [String],
    /// For a plugin that exits before the first task, as one that guards a playbook does.
    pub stop_run: Box<dyn Fn() + Send + Sync>,
}

impl Recorder {
    /// Starts Python only if the settings or a `callback_plugins` folder have a plugin.
    pub fn start_callbacks(&self, setup: CallbackSetup<'_>) {
        let CallbackSetup { run, playbooks, stop_run } = setup;
        let (config, ansible) = (&run.config, run.modules.ansible());
        if self.options.ad_hoc.is_some() && !config.bin_ansible_callbacks {
            return;
        }
        let own = ansible.own_callbacks();
        let has_own_default = own.iter().any(|file| file.ends_with("default.py"));
        let stdout = stdout_plugin(config, &self.options, has_own_default);
        if stdout.is_none() && config.callbacks_enabled.is_empty() && own.is_empty() {
            return;
        }
        let is_yaml = stdout.is_some_and(|name| YAML.contains(&name));
        let request = map! {
            "stdout" => stdout,
            "stdout_is_optional" => is_yaml,
            "playbooks" => playbooks.iter().collect::<Value>(),
            "is_ad_hoc" => self.options.ad_hoc.is_some(),
            "is_coloured" => self.console.lock().is_coloured(),
            "has_one_stream" => self.options.format == Format::Text && has_one_stream(),
            "timeout" => config.callback_timeout,
        };
        match self.load_callbacks(run, request) {
            Ok((process, reply)) => {
                let callbacks = Callbacks {
                    kill: process.killer(),
                    process: Some(process).into(),
                    is_running: true.into(),
                    wanted: texts(&reply, "wanted").collect(),
                    stop_run,
                };
                callbacks.obey(&reply);
                if is_set(&reply, "has_plugins") {
                    self.callbacks.get_or_init(|| callbacks);
                }
            }
            Err(error) => {
                let chosen = stdout.filter(|_| !is_yaml).map(str::to_owned);
                let files = own.iter().map(|file| file.display().to_string());
                let enabled = config.callbacks_enabled.iter().cloned();
                for name in chosen.into_iter().chain(enabled).chain(files) {
                    warn(self, format!("the callback plugin {name} does not run: {}", why(&error)));
                }
            }
        }
        if is_yaml {
            self.console.lock().show_results_as_yaml();
        }
    }

    fn load_callbacks(&self, run: &Run, mut request: Map) -> Result<(Dedicated, Value), Error> {
        let mut process = run.modules.ansible().dedicated("callbacks")?;
        // The process times each plugin itself. This is for one that cannot be interrupted.
        let patience = Duration::from_secs(run.config.callback_timeout.into()) * 3;
        let patience = Some(patience).filter(|patience| !patience.is_zero());
        request.extend(call::outlined(&outline_of_run(run), &self.secrets.masker()));
        process.patience = patience.map(|patience| patience + LOADING);
        let reply = ask(self, &mut process, "callbacks.load", &request)?;
        process.patience = patience;
        Ok((process, reply))
    }
}

/// `--format json` and `--one-line` outrank the setting.
fn stdout_plugin<'c>(
    config: &'c Config,
    options: &Options,
    has_own_default: bool,
) -> Option<&'c str> {
    let name = config.stdout_callback.as_str();
    let is_console = name.is_empty() || (DEFAULT.contains(&name) && !has_own_default);
    let is_one_line = options.ad_hoc.as_ref().is_some_and(|ad_hoc| ad_hoc.one_line);
    (options.format == Format::Text && !is_one_line && !is_console).then_some(name)
}

/// As on a terminal, where what a plugin prints to the two must stay in order.
fn has_one_stream() -> bool {
    let identity = |file: Stat| (file.st_dev, file.st_ino);
    fstat(io::stdout()).map(identity) == fstat(io::stderr()).map(identity)
}
