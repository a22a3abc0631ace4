//! The commands of apt, dnf and zypper.

use refit_host::Command;
use refit_module::Choice;

use super::Fit;
use super::repository::{SourceFile, Switched};
use crate::modules::binaries::NAMES;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Wanted {
    Auto,
    Apt,
    Dnf,
    Zypper,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    Apt,
    Dnf,
    Zypper,
}

/// Which sources of a private view a command sees: its folder for them has this name.
pub const OURS: &str = "kubernetes";
pub const ALL: &str = "all";
/// The heading of the Kubernetes entry in a view for zypper, whose commands name it.
pub const HEADING: &str = "[refit-view]";
/// A view's settings for zypper, under which no package is locked.
pub const UNLOCKED: &str = "zypp.conf";

/// Whether a command may refresh the lists of repositories that the view has not read yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Repositories,
    Cache,
}

impl Wanted {
    pub fn candidates(self) -> &'static [Manager] {
        match self {
            Self::Auto => &[Manager::Apt, Manager::Dnf, Manager::Zypper],
            Self::Apt => &[Manager::Apt],
            Self::Dnf => &[Manager::Dnf],
            Self::Zypper => &[Manager::Zypper],
            Self::None => &[],
        }
    }
}

fn command(words: &str, more: &[impl AsRef<str>]) -> Command {
    let mut command = Command::new(words.split(' ').chain(more.iter().map(AsRef::as_ref)));
    // The last two keep package scripts and needrestart from restarting a service.
    let env = [
        ("LC_ALL", "C"),
        ("DEBIAN_FRONTEND", "noninteractive"),
        ("SYSTEMD_OFFLINE", "1"),
        ("NEEDRESTART_SUSPEND", "1"),
    ];
    command.env = env.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
    command
}

impl Manager {
    pub fn program(self) -> &'static str {
        match self {
            Self::Apt => "apt-get",
            Self::Dnf => "dnf",
            Self::Zypper => "zypper",
        }
    }

    pub fn source_patterns(self) -> &'static [&'static str] {
        match self {
            Self::Apt => &[
                "/etc/apt/sources.list",
                "/etc/apt/sources.list.d/*.list",
                "/etc/apt/sources.list.d/*.sources",
            ],
            Self::Dnf => &["/etc/yum.repos.d/*.repo"],
            Self::Zypper => &["/etc/zypp/repos.d/*.repo"],
        }
    }

    /// For a node that has no Kubernetes repository. `key` is a file on the node.
    pub fn new_source(self, url: &str, key: Option<&str>) -> Switched {
        let (path, entry) = if self == Self::Apt {
            let options = key.map(|key| format!("[signed-by={key}] ")).unwrap_or_default();
            (
                "/etc/apt/sources.list.d/refit-kubernetes.list".to_owned(),
                format!("deb {options}{url} /\n"),
            )
        } else {
            let folder = if self == Self::Dnf { "/etc/yum.repos.d" } else { "/etc/zypp/repos.d" };
            let published = format!("{}/repodata/repomd.xml.key", url.trim_end_matches('/'));
            let key = key.map_or(published, |key| format!("file://{key}"));
            let entry = format!(
                "[refit-kubernetes]\nname=Kubernetes\nbaseurl={url}\nenabled=1\ngpgcheck=1\ngpgkey={key}\nexclude={}\n",
                NAMES.join(" ")
            );
            (format!("{folder}/refit-kubernetes.repo"), entry)
        };
        Switched { file: SourceFile { path, text: entry.clone() }, entry }
    }

    /// A command that sees the view's sources, lists and cache instead of the node's.
    fn in_view(
        self,
        view: &str,
        sources: &str,
        words: &str,
        packages: &[impl AsRef<str>],
    ) -> Command {
        let options = match self {
            Self::Apt => vec![
                "-oDir::Etc::SourceList=/dev/null".to_owned(),
                format!("-oDir::Etc::SourceParts={view}/{sources}"),
                format!("-oDir::State::Lists={view}/lists"),
                format!("-oDir::Cache={view}/cache"),
                "-oDir::Cache::pkgcache=".to_owned(),
                "-oDir::Cache::srcpkgcache=".to_owned(),
                "-oAcquire::Retries=3".to_owned(),
            ],
            Self::Dnf => vec![
                format!("--setopt=reposdir={view}/{sources}"),
                format!("--setopt=cachedir={view}/cache"),
                // dnf 4 turns to this one under --cacheonly.
                format!("--setopt=system_cachedir={view}/cache"),
                "--setopt=keepcache=1".to_owned(),
                "--setopt=exit_on_lock=1".to_owned(),
                "--setopt=excludepkgs=".to_owned(),
                "--disableplugin=versionlock".to_owned(),
                "--assumeyes".to_owned(),
            ],
            Self::Zypper => vec![
                // zypper deletes the caches of repositories that it is not shown, so it sees all,
                // and a command names ours.
                format!("--reposd-dir={view}/{ALL}"),
                format!("--cache-dir={view}/cache"),
                "--non-interactive".to_owned(),
            ],
        };
        let mut command = command(words, packages);
        command.argv.splice(1..1, options);
        command
    }

    /// apt refreshes only when it is told to.
    fn within(self, reach: Reach, mut command: Command) -> Command {
        match (reach, self) {
            (Reach::Repositories, _) | (_, Self::Apt) => {}
            (Reach::Cache, Self::Dnf) => command.argv.insert(1, "--cacheonly".to_owned()),
            (Reach::Cache, Self::Zypper) => command.argv.insert(1, "--no-refresh".to_owned()),
        }
        command
    }

    pub fn refresh(self, view: &str) -> Command {
        let words = match self {
            Self::Apt => {
                "apt-get -q -oAPT::Get::List-Cleanup=0 -oAPT::Update::Error-Mode=any update"
            }
            Self::Dnf => "dnf --setopt=*.skip_if_unavailable=0 makecache --refresh",
            Self::Zypper => "zypper refresh refit-view",
        };
        self.in_view(view, OURS, words, &[""; 0])
    }

    /// One RPM repository holds every architecture. Only dnf shows those that do not fit `machine`,
    /// so its revisions end in the one that does.
    pub fn offered(self, view: &str, machine: &str) -> Command {
        let words = match self {
            Self::Apt => "apt-cache madison".to_owned(),
            Self::Dnf => format!(
                "dnf repoquery --arch={machine},noarch --queryformat=%{{name}}|%{{version}}-%{{release}}.%{{arch}}\\n"
            ),
            Self::Zypper => {
                "zypper search --repo=refit-view --details --match-exact --type=package".to_owned()
            }
        };
        self.within(Reach::Cache, self.in_view(view, OURS, &words, &NAMES))
    }

    pub fn installed(self) -> Command {
        match self {
            Self::Apt => command(
                "dpkg-query --show --showformat=${db:Status-Status}|${Package}|${Version}\\n",
                &NAMES,
            ),
            _ => command("rpm --query --queryformat=installed|%{NAME}|%{VERSION}\\n", &NAMES),
        }
    }

    pub fn package(self, name: &str, revision: &str) -> String {
        format!("{name}{}{revision}", if self == Self::Dnf { '-' } else { '=' })
    }

    /// Into the view's cache, with what they depend on. It checks what is there already.
    pub fn download(self, view: &str, packages: &[String], fit: Fit, reach: Reach) -> Command {
        let words = match self {
            Self::Apt => {
                "apt-get -qy -oDebug::NoLocking=1 --allow-change-held-packages --no-install-recommends --no-remove --download-only install"
            }
            Self::Dnf => "dnf install --downloadonly",
            Self::Zypper => "zypper install --download-only",
        };
        let packages = [self.downgrade(fit).as_slice(), packages].concat();
        let mut command = self.in_view(view, ALL, words, &packages);
        if self == Self::Zypper {
            command.env.push(("ZYPP_CONF".to_owned(), format!("{view}/{UNLOCKED}")));
        }
        self.within(reach, command)
    }

    /// One package, to somewhere below `folder`.
    pub fn download_alone(self, view: &str, package: &str, folder: &str) -> Command {
        let words = match self {
            Self::Apt => "apt-get -q download",
            Self::Dnf => "dnf download --destdir=.",
            Self::Zypper => "zypper --pkg-cache-dir=. download --repo=refit-view",
        };
        Command { cwd: Some(folder.to_owned()), ..self.in_view(view, OURS, words, &[package]) }
    }

    pub fn unpack(self, file: &str, folder: &str) -> Command {
        let script = match self {
            Self::Apt => r#"dpkg-deb --extract "$0" ."#,
            _ => r#"rpmkeys --checksig "$0" && rpm2cpio "$0" | cpio -id"#,
        };
        Command { cwd: Some(folder.to_owned()), ..command("sh -c", &[script, file]) }
    }

    /// From what `download` left.
    pub fn install(self, view: &str, packages: &[String], fit: Fit) -> Command {
        let words = match self {
            Self::Apt => {
                "apt-get -qy -oDpkg::Use-Pty=0 -oDpkg::Options::=--force-confdef -oDpkg::Options::=--force-confold --allow-change-held-packages --no-install-recommends --no-remove install"
            }
            Self::Dnf => "dnf install",
            Self::Zypper => "zypper install",
        };
        let packages = [self.downgrade(fit).as_slice(), packages].concat();
        self.within(Reach::Cache, self.in_view(view, ALL, words, &packages))
    }

    /// The option that permits an older package. dnf installs whichever version is named.
    fn downgrade(self, fit: Fit) -> Option<String> {
        match (fit, self) {
            (Fit::AtLeast, _) | (_, Self::Dnf) => None,
            (Fit::Exactly, Self::Apt) => Some("--allow-downgrades".to_owned()),
            (Fit::Exactly, Self::Zypper) => Some("--oldpackage".to_owned()),
        }
    }

    /// Finishes what a killed dpkg left half done.
    pub fn repair() -> Command {
        command("dpkg --force-confdef --force-confold --configure", &["--pending"])
    }

    /// Lists the held packages. dnf's hold is the `exclude` line of the repository, which stays.
    pub fn holds(self) -> Option<Command> {
        match self {
            Self::Apt => Some(command("apt-mark", &["showhold"])),
            Self::Dnf => None,
            Self::Zypper => Some(command("zypper", &["locks"])),
        }
    }

    pub fn hold(self, names: &[&str]) -> Command {
        command(
            if self == Self::Apt { "apt-mark hold" } else { "zypper --non-interactive addlock" },
            names,
        )
    }

    /// Only zypper cannot install over a hold.
    pub fn release(self, names: &[&str]) -> Option<Command> {
        (self == Self::Zypper).then(|| command("zypper --non-interactive removelock", names))
    }
}
