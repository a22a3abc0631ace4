//! Filters, tests and lookups that are written in Python.

use refit_python::{Ansible, Question};
use refit_value::{Map, Value};

use super::call::Call;
use super::context::Context;
use super::error::Fault;
use super::object::Object;
use super::{Plugin, Result, Variable};

impl Plugin {
    /// Fails unless ansible-core has the plugin.
    pub fn find_in_python(self, name: &str, ansible: &Ansible) -> Result<()> {
        let unavailable = |why| Fault::Unavailable(format!("the {self} `{name}` {why}")).into();
        match (ansible.has_plugin(self.word(), name), refit_python::collection_of(name)) {
            (Ok(true), _) => Ok(()),
            (Ok(false), Some(collection)) => Err(unavailable(refit_python::not_in(collection))),
            (Ok(false), None) => Err(self.unknown(name)),
            (Err(refit_python::Error::NotInstalled), None)
                if !ansible.has_own_plugins(self.word()) =>
            {
                Err(self.unknown(name))
            }
            (Err(error), _) => Err(unavailable(format!("needs Python: {error}"))),
        }
    }

    pub(super) fn call_in_python(self, name: &str, call: Call<'_>) -> Result<Object> {
        let cx = call.cx;
        let ansible = cx.services().ansible().ok_or_else(|| self.unknown(name))?;
        self.find_in_python(name, ansible)?;
        let positional: Value =
            call.positional.iter().map(|argument| argument.to_value(cx)).collect::<Result<_>>()?;
        let named = call.named.iter().map(|(key, argument)| Ok((key, argument.to_value(cx)?)));
        let named: Map = named.collect::<Result<_>>()?;
        cx.mark_volatile();
        let result =
            ansible.call_plugin(self.word(), name, positional, named, &|asked| answer(cx, asked));
        result.map(Object::from).map_err(|error| invalid!("{error}"))
    }
}

fn answer(cx: Context<'_>, question: Question<'_>) -> Option<Value> {
    let Question::Variable(name) = question else { return Some(cx.names().into()) };
    // A plugin may copy every variable, and some make sense only in a later task.
    cx.variable(&name.into())?.to_value(cx).ok().or_else(|| match cx.stored(name)? {
        Variable::Value(source) => Some(source),
        Variable::Hosts(_) => None,
    })
}
