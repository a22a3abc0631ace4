//! Compiles the templates that a survey finds, and checks that their filters, tests and lookups
//! exist.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use refit_module::ParamRole;
use refit_playbook::{Condition, Play, Task};
use refit_template::{Form, Plugin, Uses};
use refit_value::source::{Diagnostic, Position, Problem};
use refit_value::{Map, Value};

use super::findings::Findings;
use crate::run::Run;
use crate::slice::Audit;

pub struct TemplateCheck<'a> {
    pub run: &'a Run,
    pub findings: &'a mut Findings,
    pub audit: Option<&'a mut Audit>,
    /// The template files that have been compiled.
    pub files: &'a mut HashSet<PathBuf>,
}

impl TemplateCheck<'_> {
    pub fn task(&mut self, task: &Task, play: &Play) {
        let keywords = &task.keywords;
        let repeat = task.repeat.as_ref();
        let settings = keywords.settings.iter().map(|(_, value)| value);
        let lists = [
            &keywords.tags,
            &keywords.environment,
            &keywords.module_defaults,
            &task.arguments.computed,
        ];
        let options =
            [&task.name, &task.retry.retries, &task.retry.delay, &task.async_limit, &task.poll];
        (settings.chain(lists.into_iter().flatten()).chain(options.into_iter().flatten()))
            .chain(
                repeat
                    .into_iter()
                    .flat_map(|repeat| std::iter::once(&repeat.source).chain(&repeat.label)),
            )
            .for_each(|value| self.value(value));
        keywords.vars.iter().for_each(|vars| self.variables(vars));

        let conditions = [&keywords.when, &task.changed_when, &task.failed_when, &task.retry.until];
        let breaks = repeat.into_iter().flat_map(|repeat| &repeat.break_when);
        conditions
            .into_iter()
            .flatten()
            .chain(breaks)
            .for_each(|condition| self.condition(condition));
        if let Some(lookup) = repeat
            .and_then(|repeat| repeat.lookup.as_ref())
            .filter(|name| !refit_template::has_lookup(name))
        {
            self.unknown(Plugin::Lookup, lookup, Some(&task.position));
        }

        let traits = refit_module::traits_of(&task.action);
        for (name, value) in task.arguments.given.named() {
            match (traits.role_of(name), value) {
                (Some(ParamRole::Conditions), _) => value.one_or_many().iter().for_each(|value| {
                    self.condition(&Condition {
                        value: value.clone(),
                        position: task.position.clone(),
                    });
                }),
                (Some(ParamRole::Unrendered), _) => {}
                (Some(ParamRole::TemplateFile { delimiters }), Value::Str(name)) => {
                    self.template_file(name, delimiters, task, play)
                }
                _ => self.value(value),
            }
        }
    }

    pub fn variables(&mut self, variables: &Map) {
        variables.iter().flat_map(<[&Value; 2]>::from).for_each(|value| self.value(value));
    }

    pub fn value(&mut self, value: &Value) {
        match value {
            Value::Template(written) => {
                self.compile(&written.text, Form::Text, written.position.as_ref())
            }
            Value::List(items) => items.iter().for_each(|item| self.value(item)),
            Value::Map(map) => self.variables(map),
            _ => {}
        }
    }

    fn condition(&mut self, condition: &Condition) {
        for text in condition.value.one_or_many().iter().filter_map(Value::as_str) {
            self.compile(text, Form::Condition, Some(&condition.position));
        }
    }

    fn template_file(&mut self, name: &str, delimiters: &[&str], task: &Task, play: &Play) {
        let folders = task.search_path(&play.dir);
        let mut paths = folders
            .iter()
            .flat_map(|folder| [folder.join("templates").join(name), folder.join(name)]);
        let Some(path) = paths.find(|path| path.is_file()) else {
            // Only a warning, because an earlier task may create it.
            return self.findings.add(
                task.blame(Diagnostic::warning(format!("the template '{name}' was not found"))),
            );
        };
        let has_own_syntax =
            task.arguments.given.named().any(|(name, _)| delimiters.contains(&name));
        if !has_own_syntax {
            self.template(&path);
        }
    }

    /// Compiles every Jinja file of a role, since a task may choose one by a variable.
    pub fn template_folder(&mut self, folder: &Path) {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        paths.sort();
        for path in paths {
            if path.is_dir() && !path.is_symlink() {
                self.template_folder(&path);
            } else if path.extension().is_some_and(|end| end == "j2") {
                self.template(&path);
            }
        }
    }

    fn template(&mut self, path: &Path) {
        if !self.files.insert(path.into()) {
            return;
        }
        match self.run.files.source(path) {
            Err(error) => self.findings.add(Diagnostic { problem: Problem::Warning, ..error }),
            Ok(source) => match refit_template::check(source.text(), Form::File) {
                Ok(uses) => self.uses(source.text(), &uses, |name| {
                    let line = source.text().lines().position(|line| line.contains(name));
                    Some(source.at(line.unwrap_or_default() + 1, 1))
                }),
                Err(error) => {
                    let error = error.diagnostic();
                    let (line, column) =
                        error.position.as_ref().map_or((1, 1), |at| (at.line, at.column));
                    self.findings
                        .add(Diagnostic { position: Some(source.at(line, column)), ..error });
                }
            },
        }
    }

    fn compile(&mut self, text: &str, form: Form, position: Option<&Position>) {
        match refit_template::check(text, form) {
            Ok(uses) => self.uses(text, &uses, |_| position.cloned()),
            Err(error) => {
                let error = error.at(position).diagnostic();
                self.findings.add(Diagnostic { position: position.cloned(), ..error })
            }
        }
    }

    fn uses(&mut self, text: &str, uses: &Uses, position: impl Fn(&str) -> Option<Position>) {
        self.audit.iter_mut().for_each(|audit| audit.template(text, &position));
        for (kind, names) in [
            (Plugin::Filter, &uses.filters),
            (Plugin::Test, &uses.tests),
            (Plugin::Lookup, &uses.lookups),
        ] {
            names.iter().for_each(|name| self.unknown(kind, name, position(name).as_ref()));
        }
    }

    /// A plugin that refit does not have is a finding, unless ansible-core has it.
    fn unknown(&mut self, kind: Plugin, name: &str, position: Option<&Position>) {
        if let Err(error) = kind.find_in_python(name, self.run.modules.ansible()) {
            self.findings.add(Diagnostic { position: position.cloned(), ..error.diagnostic() });
        }
    }
}
