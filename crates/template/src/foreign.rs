//! Filters, tests and lookups that are written in Python, and what any plugin may ask of a template.

use std::path::Path;
use std::rc::Rc;

use refit_python::{Ansible, Answer, Error};
use refit_value::source::is_secret_name;
use refit_value::{Map, Text, Value, map};

use super::call::Call;
use super::context::Context;
use super::error::Fault;
use super::eval::Frame;
use super::object::{Dict, Object};
use super::{Plugin, Result, TemplateError, Variable};

impl Plugin {
    /// Fails unless ansible-core has the plugin.
    pub fn find_in_python(self, name: &str, ansible: &Ansible) -> Result<()> {
        let unavailable = |why| Fault::Unavailable(format!("the {self} `{name}` {why}")).into();
        match (ansible.has_plugin(self.word(), name), refit_python::collection_of(name)) {
            (Ok(true), _) => Ok(()),
            (Ok(false), Some(collection)) => Err(unavailable(refit_python::not_in(collection))),
            (Ok(false), None) => Err(self.unknown(name)),
            (Err(Error::NotInstalled), None) if !ansible.has_own_plugins(self.word()) => {
                Err(self.unknown(name))
            }
            (Err(Error::Raised(why)), _) => Err(unavailable(why)),
            (Err(error), _) => Err(unavailable(format!("needs Python: {error}"))),
        }
    }

    pub(super) fn call_in_python(self, name: &str, call: Call<'_>) -> Result<Object> {
        let Call { cx, positional: mut arguments, named } = call;
        let ansible = cx.services().ansible().ok_or_else(|| self.unknown(name))?;
        self.find_in_python(name, ansible)?;
        let (keywords, named): (Vec<Text>, Vec<Object>) = named.into_iter().unzip();
        arguments.extend(named);
        let described = arguments.iter().map(|argument| self.describe_argument(cx, argument));
        let request = map! {
            "kind" => self.word(),
            "name" => name,
            "arguments" => described.collect::<Result<Value>>()?,
            "keywords" => keywords,
        };
        // As in Ansible, a lookup gets the task's variables, and not the template's own.
        let frame = cx.calling_frame().filter(|_| self != Self::Lookup);
        let view = View { cx, frame: frame.map(|frame| frame.top_of_run()), arguments: &arguments };
        cx.mark_volatile();
        let result = ansible
            .converse("plugins.call", request, |question, fields| view.answer(question, fields));
        let undefined = || arguments.iter().find_map(|argument| argument.clone().defined().err());
        result.map(Object::from).map_err(|error| match error {
            Error::Undefined(why) => undefined().unwrap_or_else(|| Fault::Undefined(why).into()),
            Error::Raised(why) => undefined().unwrap_or_else(|| invalid!("{why}")),
            Error::Died(_) => invalid!("{error}"),
            // `errors='ignore'` must not let the task go on.
            _ => Fault::Unavailable(format!("the {self} `{name}` did not finish: {error}")).into(),
        })
    }

    fn describe_argument(self, cx: Context<'_>, argument: &Object) -> Result<Map> {
        // In Ansible `vars` is a real dict, and a filter may rely on that.
        if let Some(kind) = lazy_kind(cx, argument).filter(|kind| *kind != "vars") {
            return Ok(map! { "lazy" => kind });
        }
        match argument.to_value(cx) {
            Ok(value) if self == Self::Lookup => {
                Ok(map! { "value" => refit_python::with_trust(&value) })
            }
            Ok(value) => Ok(map! { "value" => value }),
            Err(error) if error.is_undefined() && matches!(argument, Object::Failed(_)) => {
                Ok(map! { "undefined" => error.to_string() })
            }
            Err(error) => Err(error),
        }
    }
}

/// What a plugin can see. It names a dict by a path of keys, which starts at a variable or at the
/// position of an argument.
pub struct View<'a> {
    pub cx: Context<'a>,
    /// What the template has set at its top level. Jinja shows a filter no loop's variables.
    pub frame: Option<Rc<Frame>>,
    pub arguments: &'a [Object],
}

impl View<'_> {
    pub fn answer(&self, question: &str, fields: &Map) -> Answer {
        let field = |name: &str| fields.get(name).unwrap_or(&Value::Null);
        let (path, name) = (field("path").one_or_many(), field("name"));
        match question {
            "names" => Ok(self.names(path)),
            "has" => Ok(self.has(path, name).into()),
            "variable" => {
                let described = self.variable(path, name, field("raw").is_truthy());
                described.map(Value::from).map_err(|error: TemplateError| error.to_string())
            }
            "read" => {
                self.cx.step().found_file(Path::new(field("path").as_str().unwrap_or_default()));
                Ok(Value::Null)
            }
            _ => {
                let files = self.cx.services().files().ok_or("no vault password is known")?;
                refit_python::answer_about_files(files, question, fields)
            }
        }
    }

    fn names(&self, path: &[Value]) -> Value {
        let mut names = self.dict(path).map(|dict| dict.keys(self.cx)).unwrap_or_default();
        if !path.is_empty() {
            // Or a copy of `hostvars` would never end.
            names.retain(|name| name.as_str() != Some("hostvars"));
        } else if let Some(frame) = &self.frame {
            names.extend(frame.bound().into_iter().map(|(name, _)| name.into()));
        }
        names.into()
    }

    fn has(&self, path: &[Value], name: &Value) -> bool {
        self.dict(path).is_some_and(|dict| dict.contains(self.cx, name))
            || path.is_empty() && self.entry(path, name).is_some()
    }

    fn variable(&self, path: &[Value], name: &Value, raw: bool) -> Result<Map> {
        let cx = self.cx;
        let source = || {
            let scope = self.dict(path)?.variables_of()?;
            match cx.in_scope(scope).stored(name.as_str()?)? {
                Variable::Value(source) if source.needs_rendering() => Some(source),
                _ => None,
            }
        };
        let value = if raw && self.local(name).is_none() { source() } else { None };
        let value = if let Some(source) = value {
            let access =
                format!("refit_secret({}, {})", Value::from(path.to_vec()).repr(), name.repr());
            deferring_secrets(&source, &access, name.as_str().is_some_and(is_secret_name))
        } else {
            let Some(object) = self.entry(path, name) else { return Ok(Map::new()) };
            if let Some(kind) = lazy_kind(cx, &object) {
                return Ok(map! { "lazy" => kind });
            }
            match object.to_value(cx) {
                // The plugin may render it with more variables, as Ansible would let it.
                Err(error) if error.is_undefined() => source().ok_or(error)?,
                value => value?,
            }
        };
        Ok(map! { "value" => refit_python::with_trust(&value) })
    }

    fn dict(&self, path: &[Value]) -> Option<Rc<Dict>> {
        let object = match path.split_last() {
            Some((name, outer)) => self.entry(outer, name)?,
            None => Dict::of_variables(self.cx.scope),
        };
        if let Object::Dict(dict) = object { Some(dict) } else { None }
    }

    fn entry(&self, path: &[Value], name: &Value) -> Option<Object> {
        let stored = || self.dict(path)?.get(self.cx, name);
        match name {
            _ if !path.is_empty() => stored(),
            Value::Int(position) => self.arguments.get(usize::try_from(*position).ok()?).cloned(),
            _ => self.local(name).or_else(stored).or_else(|| match name.as_str()? {
                "omit" => Some(self.cx.omit()),
                "vars" => Some(Dict::of_variables(self.cx.scope)),
                _ => None,
            }),
        }
    }

    /// Macros and their like cannot leave the template.
    fn local(&self, name: &Value) -> Option<Object> {
        let found = self.frame.as_ref()?.find(name.as_str()?)?;
        Some(found).filter(|found| !matches!(found, Object::Special(_) | Object::Failed(_)))
    }
}

/// refit masks only what it has rendered itself. So in a source that Python will render, a template
/// under a secret's name is replaced by one that asks refit for the value at `access`.
fn deferring_secrets(source: &Value, access: &str, is_secret: bool) -> Value {
    let inside = |key: &Value, item: &Value| {
        let is_secret = is_secret || key.as_str().is_some_and(is_secret_name);
        deferring_secrets(item, &format!("{access}[{}]", key.repr()), is_secret)
    };
    match source {
        Value::Template(_) if is_secret => Value::written(format!("{{{{ {access} }}}}"), None),
        Value::List(items) => {
            items.iter().enumerate().map(|(index, item)| inside(&index.into(), item)).collect()
        }
        Value::Map(map) => {
            map.iter().map(|(key, item)| (key, inside(key, item))).collect::<Map>().into()
        }
        other => other.clone(),
    }
}

/// These are too large to send, so the plugin asks for what it needs of them.
fn lazy_kind(cx: Context<'_>, object: &Object) -> Option<&'static str> {
    let Object::Dict(dict) = object else { return None };
    match dict.variables_of() {
        Some(scope) if cx.in_scope(scope).is_of_host() => Some("host"),
        Some(_) => Some("vars"),
        None => dict.is_of_hosts().then_some("hosts"),
    }
}
