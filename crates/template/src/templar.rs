//! The engine's entrance to templates.

use std::path::{Path, PathBuf};

use refit_value::source::did_you_mean;
use refit_value::{Map, Text, Value};

use super::context::{Context, State, omit_text};
use super::error::Fault;
use super::foreign::View;
use super::object::Object;
use super::syntax::{self, Mode};
use super::{
    FileOptions, Result, Services, TemplateError, Variables, condition, eval, files, lookups,
};

/// Renders with one set of variables, which must not change while it lives.
pub struct Templar<'a>(State<'a>);

impl<'a> Templar<'a> {
    pub fn new(variables: &'a dyn Variables, services: &'a dyn Services) -> Self {
        Self(State::new(variables, services))
    }

    /// Renders everything inside `value`. Text that looks like a list or dict becomes one, and
    /// entries that are `omit` are dropped; `omit` on its own gives null. As `set_fact` needs, the
    /// keys of `value` itself are rendered too, but not those deeper inside.
    pub fn render(&self, value: &Value) -> Result<Value> {
        Ok(self.render_optional(value)?.unwrap_or_default())
    }

    /// Like [`Self::render`], but nothing when the whole value is `omit`.
    pub fn render_optional(&self, value: &Value) -> Result<Option<Value>> {
        let Some(map) = value.as_map().filter(|map| map.keys().any(Value::needs_rendering)) else {
            return self.run(|cx| finish(cx, &cx.load(value, None)));
        };
        let entries = map.iter().map(|(key, value)| Ok((self.render_argument(key)?, value)));
        let value = Value::from(entries.collect::<Result<Map>>()?);
        self.run(|cx| finish(cx, &cx.load(&value, None)))
    }

    /// Renders a module parameter or a keyword: text stays text, and `omit` gives nothing.
    pub fn render_argument(&self, value: &Value) -> Result<Option<Value>> {
        let Value::Template(written) = value else {
            return self.run(|cx| finish(cx, &cx.load(value, None)));
        };
        self.run(|cx| {
            finish(cx, &cx.render(written)?).map_err(|error| error.at(written.position.as_ref()))
        })
    }

    /// The value of a bare expression.
    pub fn evaluate(&self, expression: &str) -> Result<Value> {
        self.run(|cx| Ok(finish(cx, &evaluate(cx, expression)?)?.unwrap_or_default()))
    }

    /// Like [`Self::evaluate`], but nothing for what is undefined, with no search for a similar name.
    pub fn evaluate_if_defined(&self, expression: &str) -> Result<Option<Value>> {
        self.run(|cx| defined(evaluate(cx, expression).and_then(|found| finish(cx, &found))))
    }

    /// Like [`Self::evaluate`], for an expression that must be the user's own.
    pub fn evaluate_written(&self, expression: &Text) -> Result<Value> {
        self.run(|cx| Ok(finish(cx, &condition::expression(cx, expression)?)?.unwrap_or_default()))
    }

    /// A variable, if it is defined. A host can name its facts, so the name is never an expression.
    pub fn variable(&self, name: &str) -> Result<Option<Value>> {
        self.run(|cx| cx.variable(&name.into()).map_or(Ok(None), |it| defined(finish(cx, &it))))
    }

    /// Like [`Self::render`], but nothing for what is undefined, with no search for a similar name.
    pub fn render_if_defined(&self, value: &Value) -> Result<Option<Value>> {
        self.run(|cx| defined(finish(cx, &cx.load(value, None))))
    }

    /// Decides a `when`, or a list of them. Text must be the user's own, as [`Value::written`] marks it.
    pub fn condition(&self, written: &Value) -> Result<bool> {
        self.run(|cx| condition::holds(cx, written))
    }

    pub fn render_file(&self, path: &Path, options: &FileOptions) -> Result<String> {
        self.run(|cx| Ok(files::render(cx, path, options)?.as_str().to_owned()))
    }

    /// The items of `with_NAME`, whose `terms` are not rendered yet.
    /// The task's module decides where `with_first_found` looks: under `vars`, `templates` or `files`.
    pub fn lookup(&self, module: &str, name: &str, terms: &Value) -> Result<Vec<Value>> {
        self.run(|cx| {
            let items = lookups::for_loop(cx, name, cx.load(terms, None), module)?;
            items.iter().filter_map(|item| finish(cx, item).transpose()).collect()
        })
    }

    /// Finds a file as Ansible does: in `subfolder` of each folder of `ansible_search_path`, or in
    /// that folder itself, and then likewise in `playbook_dir`.
    pub fn find_file(&self, subfolder: &str, name: &str) -> Result<PathBuf> {
        let path = self.run(|cx| files::find(cx, subfolder, name))?;
        self.0.variables.found_file(&path);
        Ok(path)
    }

    /// Answers what any Python plugin may ask about variables and files.
    pub fn answer(&self, question: &str, fields: &Map) -> refit_python::Answer {
        View { cx: self.0.begin(), frame: None, arguments: &[] }.answer(question, fields)
    }

    /// Whether anything rendered so far may come out differently next time, as `random` does.
    pub fn was_volatile(&self) -> bool {
        self.0.was_volatile()
    }

    fn run<T>(&self, work: impl FnOnce(Context<'_>) -> Result<T>) -> Result<T> {
        let cx = self.0.begin();
        work(cx).map_err(|error| suggest(cx, error))
    }
}

fn suggest(cx: Context<'_>, error: TemplateError) -> TemplateError {
    let Fault::UndefinedVariable(name) = error.fault() else { return error };
    let help = did_you_mean(name, cx.names());
    error.help(help)
}

fn defined(finished: Result<Option<Value>>) -> Result<Option<Value>> {
    match finished {
        Err(error) if error.is_undefined() => Ok(None),
        value => Ok(Some(value?.unwrap_or_default())),
    }
}

fn finish(cx: Context<'_>, object: &Object) -> Result<Option<Value>> {
    let value = object.to_value(cx)?;
    Ok(if cx.may_hold_omit() { without_omit(&value) } else { Some(value) })
}

fn without_omit(value: &Value) -> Option<Value> {
    Some(match value {
        Value::Str(text) if text.as_str() == omit_text() => return None,
        spelled if spelled.spelling().is_some() => spelled.clone(),
        Value::List(items) => items.iter().filter_map(without_omit).collect(),
        Value::Map(map) => {
            let kept = map.iter().filter_map(|(key, value)| Some((key, without_omit(value)?)));
            kept.collect::<Map>().into()
        }
        other => other.clone(),
    })
}

fn evaluate(cx: Context<'_>, expression: &str) -> Result<Object> {
    eval::render_inline(cx, &syntax::compile(expression, Mode::Expression)?)
}
