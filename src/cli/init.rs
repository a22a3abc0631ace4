//! `refit init`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use include_dir::{Dir, include_dir};

use super::flags::SiteFlags;
use super::launch::LaunchFlags;
use super::{bundled, plain};
use crate::config::Config;
use crate::engine::Settings;
use crate::source::Diagnostic;
use crate::value::Value;
use crate::{map, yaml};

static EXAMPLE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/inventory/example");
const SETTINGS: &str = "[defaults]\ninventory = inventory\nroles_path = roles\n";

#[derive(clap::Args)]
pub struct Args {
    /// A folder that is new or empty
    dir: PathBuf,
    /// Read the inventory from the cluster of this control-plane node
    #[arg(long, value_name = "HOST")]
    from: Option<String>,
    #[command(flatten)]
    site: SiteFlags,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        let dir = self.dir.clone();
        let failure =
            |error| Diagnostic::invalid(format!("cannot write {}: {error}", dir.display()));
        if dir.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Diagnostic::invalid(format!("{} is not empty", dir.display())));
        }
        let live = tempfile::tempdir().map_err(failure)?;
        if let Some(host) = self.from.clone() {
            let code = self.read_cluster(&host, live.path())?;
            if code != ExitCode::SUCCESS {
                return Ok(code);
            }
        }
        write(&dir, live.path()).map_err(failure)?;
        let advice = "Look over inventory/, then run `refit cluster status` there.";
        plain::print(format!("Wrote {}. {advice}\n", dir.display()).as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }

    /// Runs `init.yml`, which writes the files of the inventory that differ from the example.
    fn read_cluster(self, host: &str, into: &Path) -> Result<ExitCode, Diagnostic> {
        let mut site = self.site;
        let (user, host) =
            host.rsplit_once('@').map_or((None, host), |(user, host)| (Some(user), host));
        let mut config = Config::load()?;
        config.remote_user = user.map(str::to_owned).or(config.remote_user.take());
        let mut pattern = host;
        if site.inventory.inventory.is_empty() {
            site.inventory.inventory.push(format!("{host},"));
            pattern = "all";
        }
        let mut play =
            yaml::load_data(include_str!("init.yml"))?.as_map().cloned().unwrap_or_default();
        play.update(&map! { "hosts" => pattern, "vars" => map! { "init_folder" => into } });
        let playbook = Value::from(vec![play]);
        let flags = LaunchFlags { site, ..LaunchFlags::default() };
        flags.launch(config, Settings::default(), |launch| {
            let entries = launch.accept(launch.run.library().inline_playbook(&playbook, into))?;
            let exit_code = launch.play(&["init".into()], &[entries])?.exit_code;
            if exit_code == 0 && !into.join("hosts.yml").exists() {
                return Err(Diagnostic::invalid(format!("the inventory has no host {host}")).into());
            }
            Ok(exit_code)
        })
    }
}

fn write(dir: &Path, live: &Path) -> io::Result<()> {
    let inventory = dir.join("inventory");
    fs::create_dir_all(&inventory)?;
    bundled::extract(dir)?;
    EXAMPLE.extract(&inventory)?;
    for (name, folder) in [("hosts.yml", ""), ("connection.yml", "group_vars/all")] {
        if live.join(name).exists() {
            fs::copy(live.join(name), inventory.join(folder).join(name))?;
        }
    }
    fs::write(dir.join("ansible.cfg"), SETTINGS)
}
