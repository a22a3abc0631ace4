use refit_host::Request;
use refit_module::{
    Arguments, Choice, Context, Failure, Module, ModuleResult, Outcome, Params, one_line,
};

use crate::files::edit::Presence;
use crate::files::shared::{TextFile, Writing, end_line, split_lines};

/// Loads or unloads a kernel module.
#[derive(Params)]
pub struct Modprobe {
    /// The module.
    name: String,
    /// Whether it should be loaded.
    #[param(default = "present")]
    state: Presence,
    /// Its parameters.
    #[param(default = "")]
    params: String,
    /// Whether it should be loaded at boot. `disabled` leaves that as it is.
    #[param(default = "disabled")]
    persistent: Persistence,
}

#[derive(Choice, PartialEq, Eq)]
enum Persistence {
    Disabled,
    Absent,
    Present,
}

refit_module::register!(Modprobe);

impl Module for Modprobe {
    const NAMES: &[&str] = &["community.general.modprobe"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let name = &self.name;
        one_line("a module's name and parameters", &format!("{name}{}", self.params))?;
        if name.contains('/') {
            return Err(Failure::new(format!("{name} is not the name of a kernel module")));
        }
        let params = shlex::split(&self.params)
            .ok_or_else(|| Failure::new("params has an unclosed quote"))?;
        let mut changed = match (self.state, self.is_loaded(cx)?) {
            (Presence::Present, false) => self.load(cx, params)?,
            (Presence::Absent, true) => {
                cx.administer(["modprobe", "-r", "--", name])?;
                true
            }
            _ => false,
        };
        if self.persistent != Persistence::Disabled {
            let options =
                self.params.split_whitespace().map(|it| format!("options {name} {it}")).collect();
            changed |= self.persist(cx, "/etc/modules-load.d", &[name], vec![name.clone()])?;
            changed |= self.persist(cx, "/etc/modprobe.d", &["options", name], options)?;
        }
        let outcome = Outcome::new(changed).with("name", name).with("params", &self.params);
        Ok(outcome.with("state", self.state.as_str()))
    }
}

impl Modprobe {
    /// Says whether the kernel now lists the module. `modprobe` also succeeds for an alias, and
    /// for a module that an `install` line bars, which would count as a change in every run.
    fn load(&self, cx: &Context<'_>, params: Vec<String>) -> Result<bool, Failure> {
        let name = &self.name;
        if cx.check {
            cx.probe(["modprobe", "-n", "--", name])?.or_fail("modprobe failed")?;
        }
        cx.administer(Arguments::of("modprobe").operands([name]).words(params))?;
        if cx.check || self.is_loaded(cx)? {
            return Ok(true);
        }
        if cx.probe(["modprobe", "-n", "--first-time", "--", name])?.exit.success() {
            cx.warn(format!("modprobe succeeded, but {name} is not loaded"));
        }
        Ok(false)
    }

    fn is_loaded(&self, cx: &Context<'_>) -> Result<bool, Failure> {
        let host = cx.host()?;
        let built_in = format!("/lib/modules/{}/modules.builtin", host.session()?.uname.release);
        let lists = host.ask(
            ["/proc/modules".into(), built_in].map(|path| Request::Read { path, offset: 0 }),
        )?;
        let lists = lists
            .into_iter()
            .flat_map(|list| list.bytes().unwrap_or_default().0)
            .collect::<Vec<_>>();
        let name = self.name.replace('-', "_");
        let is_ours = |line: &str| {
            line.starts_with(&format!("{name} ")) || line.ends_with(&format!("/{name}.ko"))
        };
        Ok(String::from_utf8_lossy(&lists).replace('-', "_").lines().any(is_ours))
    }

    /// Makes `lines` the only ones in the folder's files that begin with the words `start`.
    /// Says whether that took an edit.
    fn persist(
        &self,
        cx: &Context<'_>,
        folder: &str,
        start: &[&str],
        mut lines: Vec<String>,
    ) -> Result<bool, Failure> {
        let mut is_edited = false;
        if self.persistent == Persistence::Absent {
            lines.clear();
        }
        let own = format!("{folder}/{}.conf", self.name);
        for path in cx.host()?.glob(&format!("{folder}/*.conf"))? {
            lines = TextFile::edit(cx, &path, |mut file| {
                let mut lines = lines.clone();
                let settle = |line: &str| match lines
                    .iter()
                    .position(|wanted| wanted == line.trim())
                {
                    Some(at) => {
                        lines.remove(at);
                        line.to_owned()
                    }
                    None if line.split_whitespace().take(start.len()).eq(start.iter().copied()) => {
                        let is_replaced = path == own && self.persistent == Persistence::Present;
                        if is_replaced { String::new() } else { format!("#{line}") }
                    }
                    None => line.to_owned(),
                };
                let text: String = file.text.split_inclusive('\n').map(settle).collect();
                if text != file.text {
                    file.save(cx, &text, &Writing::default())?;
                    is_edited = true;
                }
                Ok(lines)
            })?;
        }
        if lines.is_empty() {
            return Ok(is_edited);
        }
        TextFile::edit(cx, &own, |mut file| {
            let mut text = split_lines(&file.text);
            text.iter_mut().for_each(end_line);
            // Another host may have added some since the search above.
            let is_missing = |line: &&String| file.text.lines().all(|it| it.trim() != *line);
            text.extend(lines.iter().filter(is_missing).map(|line| format!("{line}\n")));
            let is_new = text.concat() != file.text;
            file.save(cx, &text.concat(), &Writing::default())?;
            Ok(is_edited || is_new)
        })
    }
}
