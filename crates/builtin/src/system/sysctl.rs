use refit_module::{Arguments, Context, Failure, Module, ModuleResult, Params, one_line};
use refit_value::Value;

use crate::files::edit::Presence;
use crate::files::shared::{TextFile, Writing};

/// Keeps a kernel setting in a sysctl file, and applies it.
#[derive(Params)]
pub struct Sysctl {
    /// The setting, such as `net.ipv4.ip_forward`.
    #[param(alias = "key")]
    name: String,
    /// Its value.
    #[param(alias = "val")]
    value: Option<String>,
    /// Whether the file should have it.
    #[param(default = "present")]
    state: Presence,
    /// The file.
    #[param(name = "sysctl_file", default = "/etc/sysctl.conf")]
    file: String,
    /// Load the file when it changes, or when the kernel has another value.
    #[param(default = true)]
    reload: bool,
    /// Set the kernel's value directly.
    #[param(name = "sysctl_set")]
    set: bool,
    /// Ignore settings that the kernel does not know.
    ignoreerrors: bool,
}

refit_module::register!(Sysctl);

impl Module for Sysctl {
    const NAMES: &[&str] = &["ansible.posix.sysctl"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (name, value) = (self.name.trim(), self.wanted()?);
        one_line("a kernel setting", &format!("{name}{}", value.as_deref().unwrap_or_default()))?;
        let path = cx.path(&self.file)?;
        let sysctl = Arguments::of("sysctl").flag("-e", self.ignoreerrors);
        let mut is_stale = false;
        if let Some(value) = value.as_ref().filter(|_| self.set || self.reload) {
            let current = cx.probe(["sysctl", "-e", "-n", "--", name])?.stdout;
            is_stale =
                !current.split_whitespace().eq(value.split_whitespace()) && !current.is_empty();
            if self.set && (is_stale || current.is_empty() && !self.ignoreerrors) {
                apply(
                    cx,
                    sysctl.clone().words(["-w"]).operands([format!("{name}={value}")]),
                    "setting it failed",
                )?;
            }
        }
        let (file, is_edited) = TextFile::edit(cx, &path, |mut file| {
            let edited = edit(&file.text, name, value.as_deref());
            if let Some(text) = &edited {
                file.save(cx, text, &Writing::default())?;
            }
            Ok((file.file, edited.is_some()))
        })?;
        if self.reload && (is_edited || is_stale) {
            apply(cx, sysctl.words([format!("-p{path}")]), "Failed to reload sysctl")?;
        }
        Ok(file.bare_outcome(cx))
    }
}

impl Sysctl {
    fn wanted(&self) -> Result<Option<String>, Failure> {
        match (self.state, self.value.as_deref().map(str::trim)) {
            (Presence::Absent, _) => Ok(None),
            (_, None | Some("")) => Err(Failure::new("value cannot be blank")),
            (_, Some(value)) => {
                let switch = Value::from(value).to_bool().map(|is_on| u8::from(is_on).to_string());
                Ok(switch.or_else(|| Some(value.into())))
            }
        }
    }
}

/// `sysctl` can refuse a value and still exit with 0.
fn apply(cx: &Context<'_>, sysctl: Arguments, problem: &str) -> Result<(), Failure> {
    let ran = cx.change(|| cx.run(cx.system_command(sysctl)?)?.or_fail(problem))?;
    match ran
        .filter(|ran| ran.stderr.contains("Invalid argument") || ran.stderr.contains("Read-only"))
    {
        Some(ran) => Err(Failure::new(format!("{problem}: {}", ran.stderr.trim()))),
        None => Ok(()),
    }
}

/// The new text, if the setting differs. As in Ansible, each setting is then left once, as `name=value`.
fn edit(text: &str, name: &str, value: Option<&str>) -> Option<String> {
    fn setting(line: &str) -> Option<(&str, &str)> {
        let (key, value) = line.split_once('=').filter(|_| !line.starts_with(['#', ';']))?;
        Some((key.trim(), value.trim()))
    }
    let lines = || text.lines().map(str::trim);
    let last =
        |name: &str| lines().filter_map(setting).rfind(|(key, _)| *key == name).map(|(_, it)| it);
    if last(name) == value {
        return None;
    }
    let (mut seen, mut edited) = (Vec::new(), Vec::new());
    for line in lines().chain([&*format!("{name}=")]) {
        match setting(line) {
            None => edited.push(format!("{line}\n")),
            Some((key, _)) if seen.iter().any(|seen| seen == key) => {}
            Some((key, _)) => {
                seen.push(key.to_owned());
                edited.extend(
                    if key == name { value } else { last(key) }
                        .map(|value| format!("{key}={value}\n")),
                );
            }
        }
    }
    Some(edited.concat())
}
