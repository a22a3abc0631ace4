//! A list that reads a stored value in place until something changes it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use refit_value::{Text, Value};

use super::{Object, release};
use crate::context::{Context, ScopeId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    List,
    Tuple,
    /// The tuple that `groupby` gives, with the attributes `grouper` and `list`.
    Group,
}

pub struct List {
    pub shape: Shape,
    content: RefCell<Content>,
}

enum Content {
    /// The map holds the containers and templates that were read, so that each has one identity.
    Stored(Stored, BTreeMap<usize, Object>),
    Built(Vec<Object>),
}

#[derive(Clone)]
struct Stored {
    items: Arc<refit_value::List>,
    scope: ScopeId,
    /// The variable or key that holds the list.
    name: Option<Text>,
}

impl List {
    pub fn stored(items: &Arc<refit_value::List>, scope: ScopeId, name: Option<&Text>) -> Object {
        let stored = Stored { items: Arc::clone(items), scope, name: name.cloned() };
        Self::wrap(Shape::List, Content::Stored(stored, BTreeMap::new()))
    }

    pub fn built(shape: Shape, items: Vec<Object>) -> Object {
        Self::wrap(shape, Content::Built(items))
    }

    fn wrap(shape: Shape, content: Content) -> Object {
        Object::List(Rc::new(Self { shape, content: RefCell::new(content) }))
    }

    pub fn len(&self) -> usize {
        match &*self.content.borrow() {
            Content::Stored(stored, _) => stored.items.len(),
            Content::Built(items) => items.len(),
        }
    }

    pub fn get(&self, cx: Context<'_>, index: usize) -> Option<Object> {
        let stored = match &*self.content.borrow() {
            Content::Built(items) => return items.get(index).cloned(),
            Content::Stored(_, read) if read.contains_key(&index) => {
                return read.get(&index).cloned();
            }
            Content::Stored(stored, _) => match stored.items.get(index)? {
                plain if is_scalar(plain) => {
                    return Some(Object::stored(plain, stored.scope, None));
                }
                _ => stored.clone(),
            },
        };
        let item = cx.in_scope(stored.scope).load(stored.items.get(index)?, stored.name.as_ref());
        if let Content::Stored(_, read) = &mut *self.content.borrow_mut() {
            read.insert(index, item.clone());
        }
        Some(item)
    }

    pub fn iter(&self, cx: Context<'_>) -> impl Iterator<Item = Object> {
        (0..self.len()).map_while(move |index| self.get(cx, index))
    }

    /// Whether `wanted` is an item, if plain text alone decides that. Every host may ask it of a
    /// group of thousands, so no item becomes an object.
    pub(super) fn holds_text(&self, wanted: &str) -> Option<bool> {
        let Content::Stored(stored, _) = &*self.content.borrow() else { return None };
        // Names in a group mostly differ at their ends.
        let last = wanted.as_bytes().last();
        for item in stored.items.iter() {
            let Value::Str(text) = item else { return None };
            if text.as_bytes().last() == last && text.as_str() == wanted {
                return Some(true);
            }
        }
        Some(false)
    }

    pub fn items(&self, cx: Context<'_>) -> Vec<Object> {
        self.iter(cx).collect()
    }

    /// Lends the items to `change`, which must not read this list.
    pub fn change<T>(&self, cx: Context<'_>, change: impl FnOnce(&mut Vec<Object>) -> T) -> T {
        let is_stored = matches!(*self.content.borrow(), Content::Stored(..));
        let mut items = if is_stored { self.items(cx) } else { Vec::new() };
        if let Content::Built(built) = self.content.replace(Content::Built(Vec::new())) {
            items = built;
        }
        let result = change(&mut items);
        self.content.replace(Content::Built(items));
        result
    }

    pub(super) fn source(&self) -> Option<Value> {
        let Content::Stored(stored, _) = &*self.content.borrow() else { return None };
        Some(Value::List(Arc::clone(&stored.items)))
    }

    /// The stored value, if nothing that could differ from it has been handed out.
    pub(super) fn untouched(&self) -> Option<Value> {
        match &*self.content.borrow() {
            Content::Stored(stored, read) if read.is_empty() => {
                Some(Value::List(Arc::clone(&stored.items)))
            }
            _ => None,
        }
    }

    /// A list like this one, with `convert` applied to the items that exist as objects.
    pub(super) fn map_known<E>(
        &self,
        mut convert: impl FnMut(&Object) -> Result<Object, E>,
    ) -> Result<Object, E> {
        let content = match &*self.content.borrow() {
            Content::Built(items) => {
                Content::Built(items.iter().map(convert).collect::<Result<_, _>>()?)
            }
            Content::Stored(stored, read) => {
                let read = read.iter().map(|(index, item)| Ok((*index, convert(item)?)));
                Content::Stored(stored.clone(), read.collect::<Result<_, _>>()?)
            }
        };
        Ok(Self::wrap(self.shape, content))
    }

    /// `first + second`, if the longer of them is stored. Its items do not become objects, so a change
    /// to one of those through the sum does not reach the operand.
    pub(super) fn joined_in_place(cx: Context<'_>, first: &Self, second: &Self) -> Option<Object> {
        let is_appended = first.len() >= second.len();
        let (long, short) = if is_appended { (first, second) } else { (second, first) };
        let (long_start, short_start) =
            if is_appended { (0, first.len()) } else { (first.len(), 0) };
        let Content::Stored(..) = *long.content.borrow() else { return None };
        let added = short.items(cx);
        let Content::Stored(stored, read) = &*long.content.borrow() else { return None };
        // The added items count as read, so these places are never looked at.
        let places = vec![Value::Null; added.len()];
        let items =
            if is_appended { [&stored.items[..], &places] } else { [&places, &stored.items[..]] };
        let stored = Stored { items: Arc::new(items.concat().into()), ..stored.clone() };
        let read = read.iter().map(|(index, item)| (long_start + index, item.clone()));
        let read = read.chain((short_start..).zip(added)).collect();
        Some(Self::wrap(Shape::List, Content::Stored(stored, read)))
    }

    /// The stored item, if nothing that could differ from it has been handed out.
    pub(super) fn untouched_item(&self, index: usize) -> Option<Value> {
        match &*self.content.borrow() {
            Content::Stored(stored, read) if !read.contains_key(&index) => {
                stored.items.get(index).cloned()
            }
            _ => None,
        }
    }

    /// The items as values, with nothing more rendered.
    pub(super) fn snapshot(&self, cx: Context<'_>) -> Value {
        match &*self.content.borrow() {
            Content::Built(items) => items.iter().map(|item| item.snapshot(cx)).collect(),
            Content::Stored(stored, read) => {
                let mut items = Arc::clone(&stored.items);
                for (index, item) in read {
                    if let Some(slot) = Arc::make_mut(&mut items).get_mut(*index) {
                        *slot = item.snapshot(cx);
                    }
                }
                Value::List(items)
            }
        }
    }

    pub(super) fn take_children(&mut self) -> Vec<Object> {
        match self.content.get_mut() {
            Content::Built(items) => std::mem::take(items),
            Content::Stored(_, read) => std::mem::take(read).into_values().collect(),
        }
    }
}

pub fn is_scalar(value: &Value) -> bool {
    !matches!(value, Value::List(_) | Value::Map(_) | Value::Template(_) | Value::Vault(_))
}

impl Drop for List {
    fn drop(&mut self) {
        release(self.take_children());
    }
}
