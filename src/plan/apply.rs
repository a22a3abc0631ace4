//! `refit plan apply`.

use std::path::PathBuf;
use std::process::ExitCode;

use refit_config::Config;
use refit_engine::{Settings, evaluate};
use refit_kube::Queue;
use refit_module::Invocation;
use refit_value::source::Diagnostic;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::flags::stored;
use crate::launch::{Launch, Launcher, Refusal};

const PLAYBOOK: &str = "apply_plans";

#[derive(Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Args {
    /// Files with Plans and their Secrets, folders of such files, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    #[serde(with = "stored")]
    files: Vec<PathBuf>,
}

impl Args {
    pub fn describe(&self, invocation: &mut Invocation) {
        invocation.command = vec!["plan".to_owned(), "apply".to_owned()];
        invocation.command.extend(self.files.iter().map(|file| file.display().to_string()));
    }

    pub fn run(self, mut launcher: Launcher) -> Result<ExitCode, Diagnostic> {
        let Self { files } = self;
        let names: Vec<_> =
            files.iter().map(|path| json!({"__ansible_unsafe": path.to_string_lossy()})).collect();
        launcher.flags.site.variables.extra_vars.push(json!({"plan_files": names}).to_string());
        launcher.launch(Config::load()?, Settings::default(), |launch| play(launch, &files))
    }
}

fn play(launch: &mut Launch, files: &[PathBuf]) -> Result<u8, Refusal> {
    let run = &launch.run;
    // Read here, so that a mistake is refused before any run begins.
    run.module_state::<Queue>().read(files, &run.files)?;
    if !evaluate(run, "localhost", "groups.kube_control_plane | default([])")?.is_truthy() {
        let error =
            Diagnostic::invalid("the inventory has no host in the group kube_control_plane");
        return Err(error.help("name the cluster's inventory with -i").into());
    }
    let path = run.settings.bundled.join(format!("playbooks/{PLAYBOOK}.yml"));
    let entries = launch.accept(run.library().playbook(&path))?;
    Ok(launch.play(&[PLAYBOOK.to_owned()], &[entries])?.exit_code)
}
