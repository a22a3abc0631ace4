use refit_module::{Choice, Context, Module, ModuleResult, Params, lacked_value, one_line};
use refit_value::Map;
use refit_value::map;

use super::facts;
use crate::files::shared::{TextFile, Writing};

/// Sets the node's name, now and for later boots.
#[derive(Params)]
pub struct Hostname {
    /// The name.
    name: String,
    /// How: through `hostnamectl`, or with /etc/hostname. By default, `hostnamectl` where systemd runs.
    r#use: Option<Strategy>,
}

#[derive(Choice, Clone, Copy, PartialEq, Eq)]
enum Strategy {
    Systemd,
    #[param(alias = "alpine", alias = "sles", alias = "openrc", alias = "redhat")]
    Debian,
}

refit_module::register!(Hostname);

impl Module for Hostname {
    const NAMES: &[&str] = &["ansible.builtin.hostname"];

    fn lacks(arguments: &Map) -> Option<String> {
        let others = ["darwin", "freebsd", "generic", "macos", "macosx", "openbsd", "solaris"];
        lacked_value(arguments, "use", &others)
    }

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let name = self.name.as_str();
        one_line("name", name)?;
        let file = TextFile::edit(cx, "/etc/hostname", |mut file| {
            let current = cx.probe(["uname", "-n"])?.stdout;
            if file.text.trim() != name || current.trim() != name {
                let has_systemd =
                    || facts::manager(cx, "service_mgr").map(|manager| manager == "systemd");
                if self
                    .r#use
                    .map_or_else(has_systemd, |strategy| Ok(strategy == Strategy::Systemd))?
                {
                    file.file.note(cx, "hostname", current.trim(), name.to_string());
                    cx.administer([
                        "hostnamectl",
                        "--static",
                        "--transient",
                        "set-hostname",
                        "--",
                        name,
                    ])?;
                } else {
                    cx.administer(["hostname", "--", name])?;
                    file.save(cx, &format!("{name}\n"), &Writing::default())?;
                }
            }
            Ok(file.file)
        })?;
        // The full name is what the resolver makes of the node's name, as when facts are gathered.
        let platform = facts::gather(cx, "platform")?;
        let facts = map! {
            "ansible_hostname" => name.split('.').next(),
            "ansible_nodename" => name,
            "ansible_fqdn" => platform.get("fqdn").cloned(),
            "ansible_domain" => platform.get("domain").cloned(),
        };
        Ok(file.bare_outcome(cx).with("name", name).with_facts(facts))
    }
}
