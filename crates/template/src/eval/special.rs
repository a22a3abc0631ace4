//! Objects that are not data: things to call, and Jinja's helpers.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use indexmap::IndexMap;
use refit_value::Text;

use super::compose::BlockReference;
use super::loops::LoopState;
use super::macros::Closure;
use crate::call::{Call, Function};
use crate::object::Object;
use crate::{Result, TemplateError};

pub type Attributes = IndexMap<Text, Object>;

pub enum Special {
    Function(Function),
    /// A function, and the object that is its first argument.
    Method(Object, Function),
    Macro(Closure),
    Block(BlockReference),
    Loop(LoopState),
    /// A `namespace()`, or an imported template.
    Namespace(RefCell<Attributes>),
    Cycler(Vec<Object>, Cell<usize>),
    /// The separator, and whether it has been asked for.
    Joiner(Text, Cell<bool>),
}

impl Object {
    pub fn as_special(&self) -> Option<&Special> {
        if let Self::Special(special) = self { Some(special) } else { None }
    }

    pub fn is_callable(&self) -> bool {
        !matches!(self.as_special(), None | Some(Special::Namespace(_) | Special::Cycler(..)))
    }

    pub fn call(&self, mut call: Call<'_>) -> Result<Self> {
        let cx = call.cx;
        cx.spend(1)?;
        let result = match self.as_special() {
            Some(Special::Function(function)) => function(call),
            Some(Special::Method(subject, function)) => {
                call.positional.insert(0, subject.clone());
                let is_trusted = call.is_trusted();
                function(call).map(|result| result.trusted_if(is_trusted))
            }
            Some(Special::Macro(closure)) => closure.call(call),
            Some(Special::Block(block)) => block.render(cx),
            Some(Special::Loop(state)) => state.recurse(call),
            Some(Special::Joiner(separator, used)) => {
                Ok(if used.replace(true) { separator.clone().into() } else { "".into() })
            }
            _ => (self.clone().defined())
                .and_then(|_| Err(invalid!("'{}' object is not callable", self.type_name()))),
        };
        cx.account(Self::deferring_undefined(result)?)
    }
}

impl Special {
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Function(_) | Self::Block(_) => "function",
            Self::Method(..) => "builtin_function_or_method",
            Self::Macro(_) => "Macro",
            Self::Loop(_) => "LoopContext",
            Self::Namespace(_) => "Namespace",
            Self::Cycler(..) => "Cycler",
            Self::Joiner(..) => "Joiner",
        }
    }

    pub fn not_a_value(&self) -> TemplateError {
        let help = "call the method, or write `x['name']` for a key that is named like one";
        invalid!("a {} is not a value", self.type_name())
            .help(matches!(self, Self::Method(..)).then(|| help.to_owned()))
    }

    pub fn attribute(self: &Rc<Self>, name: &str) -> Option<Object> {
        let method: Function = match (&**self, name) {
            (Self::Namespace(attributes), _) => return attributes.borrow().get(name).cloned(),
            (Self::Macro(closure), "name") => return Some(closure.definition.name.clone().into()),
            (Self::Cycler(items, at), "current") => return items.get(at.get()).cloned(),
            (Self::Cycler(..), "next") => |call| own_method(call, "next"),
            (Self::Cycler(..), "reset") => |call| own_method(call, "reset"),
            (Self::Loop(_), "cycle") => |call| own_method(call, "cycle"),
            (Self::Loop(_), "changed") => |call| own_method(call, "changed"),
            (Self::Loop(state), _) => return state.attribute(name),
            _ => return None,
        };
        Some(Self::Method(Object::Special(Rc::clone(self)), method).into())
    }

    pub fn into_children(self) -> Vec<Object> {
        match self {
            Self::Method(subject, _) => vec![subject],
            Self::Namespace(attributes) => attributes.into_inner().into_values().collect(),
            Self::Cycler(items, _) | Self::Loop(LoopState { items, .. }) => items,
            _ => Vec::new(),
        }
    }
}

fn own_method(mut call: Call<'_>, name: &str) -> Result<Object> {
    let [subject] = call.take(["self"]);
    match (subject.raw()?.as_special(), name) {
        (Some(Special::Loop(state)), "cycle") => state.cycle(&call.positional),
        (Some(Special::Loop(state)), _) => state.changed(call),
        (Some(Special::Cycler(items, at)), "next") => {
            Ok(items.get(at.replace((at.get() + 1) % items.len())).cloned().into())
        }
        (Some(Special::Cycler(_, at)), _) => {
            at.set(0);
            Ok(Object::None)
        }
        _ => Ok(Object::None),
    }
}
