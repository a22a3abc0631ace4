//! A dict that reads a stored value, `hostvars` or a host's variables in place until something
//! changes it.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use refit_value::{Map, Text, Value};

use super::list::is_scalar;
use super::{Object, release};
use crate::Hosts;
use crate::context::{Context, ScopeId};

pub type Entries = IndexMap<Value, Object>;

pub struct Dict {
    backing: RefCell<Backing>,
    /// Every entry of a built dict. Otherwise those that were read, so that each has one identity.
    known: RefCell<Entries>,
}

#[derive(Clone)]
enum Backing {
    Built,
    Stored(Arc<Map>, ScopeId),
    Hosts(Arc<dyn Hosts>),
    Variables(ScopeId),
}

impl Dict {
    pub fn built(entries: Entries) -> Object {
        Self::wrap(Backing::Built, entries)
    }

    pub fn stored(map: &Arc<Map>, scope: ScopeId) -> Object {
        Self::wrap(Backing::Stored(Arc::clone(map), scope), Entries::new())
    }

    pub fn of_hosts(hosts: Arc<dyn Hosts>) -> Object {
        Self::wrap(Backing::Hosts(hosts), Entries::new())
    }

    pub fn of_variables(scope: ScopeId) -> Object {
        Self::wrap(Backing::Variables(scope), Entries::new())
    }

    fn wrap(backing: Backing, known: Entries) -> Object {
        Object::Dict(Rc::new(Self { backing: RefCell::new(backing), known: RefCell::new(known) }))
    }

    fn backing(&self) -> Backing {
        self.backing.borrow().clone()
    }

    pub fn get(&self, cx: Context<'_>, key: &Value) -> Option<Object> {
        if let Some(known) = self.known.borrow().get(key) {
            return Some(known.clone());
        }
        let name = if let Value::Str(name) = key { Some(name) } else { None };
        let entry = match self.backing() {
            Backing::Built => return None,
            Backing::Stored(map, scope) => match map.get(key) {
                Some(plain) if is_scalar(plain) => return Some(Object::stored(plain, scope, None)),
                Some(value) => cx.in_scope(scope).load(value, name),
                None => return None,
            },
            Backing::Hosts(hosts) => Self::of_variables(cx.host_scope(&*hosts, name?)?),
            Backing::Variables(scope) => cx.in_scope(scope).variable(name?)?,
        };
        self.known.borrow_mut().insert(key.clone(), entry.clone());
        Some(entry)
    }

    pub fn field(&self, cx: Context<'_>, name: &str) -> Option<Object> {
        self.get(cx, &name.into())
    }

    pub fn contains(&self, cx: Context<'_>, key: &Value) -> bool {
        match self.backing() {
            Backing::Built | Backing::Hosts(_) => self.get(cx, key).is_some(),
            Backing::Stored(map, _) => map.contains_key(key),
            Backing::Variables(scope) => {
                key.as_str().and_then(|name| cx.in_scope(scope).stored(name)).is_some()
            }
        }
    }

    pub fn len(&self, cx: Context<'_>) -> usize {
        match self.backing() {
            Backing::Built => self.known.borrow().len(),
            Backing::Stored(map, _) => map.len(),
            Backing::Hosts(_) | Backing::Variables(_) => self.keys(cx).len(),
        }
    }

    pub fn keys(&self, cx: Context<'_>) -> Vec<Value> {
        let values = |names: Vec<Text>| names.into_iter().map(Value::Str).collect();
        match self.backing() {
            Backing::Built => self.known.borrow().keys().cloned().collect(),
            Backing::Stored(map, _) => map.keys().cloned().collect(),
            Backing::Hosts(hosts) => values(hosts.names()),
            Backing::Variables(scope) => values(cx.in_scope(scope).names()),
        }
    }

    pub fn entries(&self, cx: Context<'_>) -> Vec<(Value, Object)> {
        let keys = self.keys(cx).into_iter();
        keys.filter_map(|key| self.get(cx, &key).map(|value| (key, value))).collect()
    }

    /// Lends the entries to `change`, which must not read this dict.
    pub fn change<T>(&self, cx: Context<'_>, change: impl FnOnce(&mut Entries) -> T) -> T {
        if !matches!(self.backing(), Backing::Built) {
            self.known.replace(self.entries(cx).into_iter().collect());
            self.backing.replace(Backing::Built);
        }
        let mut entries = self.known.take();
        let result = change(&mut entries);
        self.known.replace(entries);
        result
    }

    /// The scope whose variables this dict shows, if it is `vars` or a host in `hostvars`.
    pub fn variables_of(&self) -> Option<ScopeId> {
        if let Backing::Variables(scope) = self.backing() { Some(scope) } else { None }
    }

    /// Whether it is `hostvars`.
    pub fn is_of_hosts(&self) -> bool {
        matches!(self.backing(), Backing::Hosts(_))
    }

    /// The stored value and its scope.
    pub(super) fn source(&self) -> Option<(Value, ScopeId)> {
        if let Backing::Stored(map, scope) = self.backing() {
            Some((Value::Map(map), scope))
        } else {
            None
        }
    }

    pub(super) fn is_unread(&self) -> bool {
        self.known.borrow().is_empty()
    }

    /// A dict like this one, with `convert` applied to the entries that exist as objects.
    pub(super) fn map_known<E>(
        &self,
        mut convert: impl FnMut(&Object) -> Result<Object, E>,
    ) -> Result<Object, E> {
        let known = self.known.borrow();
        let known = known.iter().map(|(key, value)| Ok((key.clone(), convert(value)?)));
        Ok(Self::wrap(self.backing(), known.collect::<Result<_, _>>()?))
    }

    /// The entries as values, with nothing more rendered.
    pub(super) fn snapshot(&self, cx: Context<'_>) -> Value {
        let mut map =
            if let Backing::Stored(map, _) = self.backing() { map } else { Arc::default() };
        for (key, value) in self.known.borrow().iter() {
            Arc::make_mut(&mut map).set(key, value.snapshot(cx));
        }
        Value::Map(map)
    }

    pub(super) fn take_children(&mut self) -> Vec<Object> {
        std::mem::take(self.known.get_mut()).into_values().collect()
    }
}

impl Drop for Dict {
    fn drop(&mut self) {
        release(self.take_children());
    }
}
