//! Has two versions of containerd read a node's configuration, and compares what they make of it.

use refit_host::Attributes;
use toml::Table;

use super::settings::{HOSTS_FOLDER, SANDBOX_IMAGE};
use super::{Difference, Installation, Settings, file};
use crate::program::output;
use crate::{KubeError, Machine, Version};

/// Before this, `config dump` of containerd 2 left out what a version 2 file sets for CRI.
const DUMP_MIGRATES: Version = Version { major: 2, minor: 0, patch: 6 };

pub struct Judge<'a> {
    pub machine: &'a Machine,
    pub installation: &'a Installation,
    /// A private folder on the node.
    pub scratch: &'a str,
    /// Is told each registry login before anything that may quote it.
    pub hide: &'a dyn Fn(&str),
}

pub struct Judgement {
    /// In force before.
    pub settings: Settings,
    /// Those of the old version.
    pub defaults: Settings,
    /// The file that keeps the settings in force, if the node's own does not. It means the same to
    /// the old version, so it can stay if the node is taken back.
    pub rewritten: Option<String>,
    /// What was done to the file.
    pub edits: Vec<String>,
    /// What is lost even so.
    pub differences: Vec<Difference>,
}

impl Judge<'_> {
    /// Each of `old` and `new` is a program and its version.
    pub fn compare(
        &self,
        old: (&str, Version),
        new: (&str, Version),
    ) -> Result<Judgement, KubeError> {
        let own = self.installation.configuration_file(self.machine)?.map(|(_, text)| text);
        let own = own.unwrap_or_default();
        let parsed = parse(&self.installation.configuration, &own)?;
        let mut dump = self.dump(old, &own)?;
        let settings = self.learn(&dump);
        let defaults = output(&*self.machine.host, &[old.0, "config", "default"])?;
        let defaults = Settings::of(&parse("containerd's defaults", &defaults)?);
        let lost = |text: &str| -> Result<_, KubeError> {
            Ok(settings.differences(&self.learn(&self.dump(new, text)?), &defaults))
        };
        let means_the_same =
            |text: &str| self.dump(old, text).is_ok_and(|dump| Settings::of(&dump) == settings);

        let (mut text, mut version, mut edits) = (own.clone(), file::version(&parsed), Vec::new());
        let mut differences = lost(&text)?;
        if version < 2 && !differences.is_empty() && !file::has_imports(&parsed) {
            dump.remove("imports");
            let has_plugins = ["plugins", "disabled_plugins", "required_plugins", "version"]
                .iter()
                .any(|key| parsed.contains_key(*key));
            let converted =
                if has_plugins { dump.to_string() } else { format!("version = 2\n{own}") };
            if means_the_same(&converted) {
                version = if has_plugins { file::version(&dump) } else { 2 };
                text = converted;
                edits.push(format!("goes from version 1 to version {version}"));
                differences = lost(&text)?;
            }
        }
        if version >= 2 && differences.iter().any(|it| it.name == SANDBOX_IMAGE) {
            let pinned = file::with_sandbox_image(&text, version, settings.sandbox_image());
            if means_the_same(&pinned) {
                text = pinned;
                edits.push("names the sandbox image, which was the old default".to_owned());
                differences = lost(&text)?;
            }
        }
        if version < 2 && !differences.is_empty() {
            let account = "is 1; write the file and its imports as version 2".to_owned();
            differences.insert(0, Difference { name: "version".to_owned(), account });
        }
        if new.1.major >= 2 {
            differences.extend(settings.v1_runtimes());
        }
        let after = self.learn(&self.dump(new, &text)?);
        differences.extend(self.lost_hosts(&settings.unread_folders(old.1, (&after, new.1)))?);
        let rewritten = (!edits.is_empty()).then_some(text);
        Ok(Judgement { settings, defaults, rewritten, edits, differences })
    }

    /// What the program makes of the node's file as it is now.
    pub fn settings(&self, program: (&str, Version)) -> Result<Settings, KubeError> {
        let own = self.installation.configuration_file(self.machine)?.map(|(_, text)| text);
        Ok(self.learn(&self.dump(program, &own.unwrap_or_default())?))
    }

    /// Nothing is lost with folders that are empty.
    fn lost_hosts(&self, unread: &[&str]) -> Result<Option<Difference>, KubeError> {
        for folder in unread {
            if !self.machine.host.glob(&format!("{folder}/*"))?.is_empty() {
                let account = format!(
                    "is a list, which would be taken for one folder, so that the mirrors and \
                     certificates in {folder} would be ignored; name one folder"
                );
                return Ok(Some(Difference { name: HOSTS_FOLDER.to_owned(), account }));
            }
        }
        Ok(None)
    }

    fn learn(&self, dump: &Table) -> Settings {
        let settings = Settings::of(dump);
        settings.secrets().iter().for_each(|secret| (self.hide)(secret));
        settings
    }

    /// As if `text` were the node's file, with all that it imports.
    fn dump(&self, (program, version): (&str, Version), text: &str) -> Result<Table, KubeError> {
        let configuration = &self.installation.configuration;
        let folder = configuration.rsplit_once('/').map_or("", |(folder, _)| folder);
        let path = format!("{}/config.toml", self.scratch);
        let movable = file::movable(parse(configuration, text)?, folder);
        self.machine.host.write(&path, movable, Attributes::with_mode(0o600))?;
        let verb = if version.major == 2 && version < DUMP_MIGRATES { "migrate" } else { "dump" };
        match output(&*self.machine.host, &[program, "--config", &path, "config", verb]) {
            Err(KubeError::Command { output, .. }) => Err(KubeError::Blocked {
                what: format!(
                    "containerd {version} refuses {configuration} on {}",
                    self.machine.name
                ),
                causes: Vec::from_iter(
                    output.lines().last().map(|it| it.replace(&path, configuration)),
                ),
            }),
            printed => parse("containerd's configuration", &printed?),
        }
    }
}

/// The library's own message would quote the line, which may hold a password.
fn parse(what: &str, text: &str) -> Result<Table, KubeError> {
    text.parse().map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        KubeError::unreadable(format!("{what}, line {line}"), error.message())
    })
}
