use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::{Map, Value};

use super::Presence;
use super::ini::{Ini, Setting};
use crate::files::shared::{Permissions, TextFile, Writing};

/// Sets or removes an option or a section of an INI file.
#[derive(Params)]
pub struct IniFile {
    /// The file to edit.
    #[param(alias = "dest")]
    path: String,
    /// The section. Without one, the option goes before the first.
    section: Option<String>,
    /// Among sections of one name, take the first with these `option` and `value` or `values`.
    section_has_values: Vec<Map>,
    /// The option. Without one, the whole section is meant.
    option: Option<String>,
    /// Its value.
    value: Option<String>,
    /// Its values, a line each.
    values: Option<Vec<String>>,
    /// Whether it should be there.
    #[param(default = "present")]
    state: Presence,
    /// Remove the option's other lines.
    #[param(default = true)]
    exclusive: bool,
    /// Write no spaces around `=`.
    no_extra_spaces: bool,
    /// Leave a line alone that differs only in the spaces around `=`.
    ignore_spaces: bool,
    /// Allow an option without `=` and a value.
    allow_no_value: bool,
    /// Take over a line of the option that is commented out.
    #[param(default = true)]
    modify_inactive_option: bool,
    /// Make the file if it is missing.
    #[param(default = true)]
    create: bool,
    /// Write to what a link points to, instead of replacing the link.
    follow: bool,
    /// Keep the old content in a file with a timestamp in its name.
    backup: bool,
    #[param(flatten)]
    permissions: Permissions,
}

refit_module::register!(IniFile);

impl Module for IniFile {
    const NAMES: &[&str] = &["community.general.ini_file"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let path = cx.path(&self.path)?;
        let values = self.values()?;
        TextFile::edit(cx, &path, |file| self.apply(cx, &path, file, values.clone()))
    }
}

impl IniFile {
    fn apply(
        &self,
        cx: &Context<'_>,
        path: &str,
        mut file: TextFile,
        values: Vec<&str>,
    ) -> ModuleResult {
        if !self.create {
            file.require(format!("Destination {path} does not exist!"))?;
        }
        if !self.follow {
            path.clone_into(&mut file.file.path);
        }
        let mut ini = Ini::parse(&file.text);
        self.edit(&mut ini, values.clone());
        let text = if ini.is_changed() { ini.text() } else { file.text.clone() };
        let diff = file.content_diff(cx, &file.original.replace("\r\n", "\n"), &ini.text());
        if !file.file.exists() && text.is_empty() {
            let outcome = Outcome::unchanged().with("msg", ini.message()).with("path", path);
            return Ok(outcome.with("diff", diff));
        }
        let writing = Writing { backup: self.backup, ..self.permissions.clone().into() };
        file.try_twice(&text, || {
            let mut again = Ini::parse(&text);
            self.edit(&mut again, values);
            Ok(again.is_changed())
        });
        // Ansible names an empty backup where there was nothing to keep.
        let no_backup = (self.backup && !cx.check && !file.file.exists()).then(String::new);
        let link = file.file.link.clone().filter(|_| self.follow);
        if link.is_some() {
            // Unlike the other editors, this one keeps the backup beside what a link points to.
            file.file.named.clone_from(&file.file.path);
        }
        let saved = file.save(cx, &text, &writing)?;
        file.file.link = link.or(file.file.link);
        let outcome = file.file.outcome(cx, "path").with("path", path).with("msg", ini.message());
        Ok(outcome.with("diff", diff).with_some("backup_file", saved.backup.or(no_backup)))
    }

    fn values(&self) -> Result<Vec<&str>, Failure> {
        if self.value.is_some() && self.values.is_some() {
            return Err(Failure::new("parameters are mutually exclusive: value|values"));
        }
        let values = self.value.iter().chain(self.values.iter().flatten()).map(String::as_str);
        let values: indexmap::IndexSet<_> = values.collect();
        if values.is_empty() && self.state == Presence::Present && !self.allow_no_value {
            return Err(Failure::new(
                "Parameter 'value(s)' must be defined if state=present and allow_no_value=False.",
            ));
        }
        Ok(values.into_iter().collect())
    }

    fn edit(&self, ini: &mut Ini, values: Vec<&str>) {
        let separator = if self.no_extra_spaces { "=" } else { " = " };
        let having: Vec<_> = self.section_has_values.iter().map(condition).collect();
        let name = self.section.as_deref().filter(|name| !name.is_empty());
        let setting =
            self.option.as_deref().filter(|option| !option.is_empty()).map(|option| Setting {
                option,
                values,
                separator,
                exclusive: self.exclusive,
                allow_no_value: self.allow_no_value,
                ignore_spaces: self.ignore_spaces,
                modify_inactive: self.modify_inactive_option,
            });
        match (self.state, ini.section(name, &having), setting) {
            (Presence::Present, Some(section), Some(setting)) => ini.set(section, &setting),
            (Presence::Present, None, setting) => {
                ini.add_section(name.unwrap_or_default(), &having, separator, setting);
            }
            (Presence::Absent, Some(section), Some(setting)) => ini.remove(section, &setting),
            (Presence::Absent, Some(section), None) => ini.remove_section(section),
            (Presence::Present, Some(_), None) | (Presence::Absent, None, _) => {}
        }
    }
}

fn condition(entry: &Map) -> (String, Vec<String>) {
    let values =
        entry.get("value").into_iter().chain(entry.get("values")).flat_map(Value::one_or_many);
    let option = entry.get("option").map(Value::to_string).unwrap_or_default();
    (option, values.map(Value::to_string).collect())
}
