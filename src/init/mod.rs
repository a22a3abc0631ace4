//! `refit init`.

mod site;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::{fs, io};

use include_dir::{Dir, include_dir};
use refit_config::Config;
use refit_engine::{Settings, hosts_of};
use refit_playbook::PlaybookEntry;
use refit_value::Value;
use refit_value::source::Diagnostic;
use refit_value::yaml;

use self::site::Site;
use super::flags::{LaunchFlags, SiteFlags};
use super::launch::Launcher;
use super::{bundled, plain};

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
        if dir.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Diagnostic::invalid(format!("{} is not empty", dir.display())));
        }
        let mut site = None;
        if let Some(host) = self.from.clone() {
            let code = self.read_cluster(&host, &mut site)?;
            if code != ExitCode::SUCCESS {
                return Ok(code);
            }
        }
        write(&dir, site.as_ref()).map_err(|error| {
            Diagnostic::invalid(format!("cannot write {}: {error}", dir.display()))
        })?;
        let advice = "Look over inventory/, then run `refit cluster status` there.";
        plain::print(format!("Wrote {}. {advice}\n", dir.display()).as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }

    /// Runs `play.yml`, and fills `found` if that succeeds.
    fn read_cluster(self, host: &str, found: &mut Option<Site>) -> Result<ExitCode, Diagnostic> {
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
            yaml::load_data(include_str!("play.yml"))?.as_map().cloned().unwrap_or_default();
        play.set("hosts", pattern);
        let playbook = Value::from(vec![play]);
        let flags = LaunchFlags { site, ..LaunchFlags::default() };
        Launcher::new(flags).launch(config, Settings::default(), |launch| {
            let run = &Arc::clone(&launch.run);
            // The bundled folder stands in as the playbook's, because it has no group_vars.
            let loaded = run.library().inline_playbook(&playbook, &run.settings.bundled);
            let entries = launch.accept(loaded)?;
            let hosts = PlaybookEntry::plays(&entries)
                .first()
                .map(|play| hosts_of(run, play))
                .transpose()?;
            let Some(first) = hosts.into_iter().flatten().next() else {
                return Err(Diagnostic::invalid(format!("the inventory has no host {host}")).into());
            };
            let exit_code = launch.play(&["init".into()], &[entries])?.exit_code;
            if exit_code == 0 {
                *found = Some(Site::read(run, &first)?);
            }
            Ok(exit_code)
        })
    }
}

fn write(dir: &Path, site: Option<&Site>) -> io::Result<()> {
    let inventory = dir.join("inventory");
    fs::create_dir_all(&inventory)?;
    bundled::extract(dir)?;
    EXAMPLE.extract(&inventory)?;
    let mut settings = SETTINGS.to_owned();
    if let Some(site) = site {
        let images = inventory.join("group_vars/all/images.yml");
        fs::write(&images, format!("{}{}", site.images, fs::read_to_string(&images)?))?;
        fs::write(inventory.join("group_vars/all/connection.yml"), &site.connection)?;
        fs::write(inventory.join("hosts.yml"), &site.hosts)?;
        settings.push_str(&site.settings);
    }
    fs::write(dir.join("ansible.cfg"), settings)
}
