//! `macro` and `call`.

use std::rc::{Rc, Weak};
use std::sync::Arc;

use super::{Evaluator, Frame, Output, Special};
use crate::Result;
use crate::call::Call;
use crate::object::Object;
use crate::syntax::tree::{Expression, Macro, Parameter};

/// A macro, and the place where it was defined.
pub struct Closure {
    pub definition: Arc<Macro>,
    frame: Weak<Frame>,
}

impl Evaluator<'_> {
    pub fn define(&self, definition: Arc<Macro>) -> Object {
        self.cx.keep_alive(&self.frame);
        Special::Macro(Closure { definition, frame: Rc::downgrade(&self.frame) }).into()
    }

    pub fn call_block(
        &self,
        callee: &Expression,
        arguments: &[Parameter],
        body: &Arc<Macro>,
        output: &mut Output,
    ) -> Result<()> {
        let mut call = self.arguments(arguments)?;
        call.named.push(("caller".into(), self.define(Arc::clone(body))));
        output.print(self.cx, self.evaluate(callee)?.call(call)?)
    }
}

impl Closure {
    pub fn call(&self, mut call: Call<'_>) -> Result<Object> {
        let Macro { name, parameters, body, takes_varargs, takes_kwargs } = &*self.definition;
        let outer = self.frame.upgrade().ok_or_else(|| invalid!("macro '{name}' is gone"))?;
        let inner = Evaluator { cx: call.cx, frame: Frame::inside(&outer) };
        let caller = call.option("caller").given;
        inner.frame.set(
            &"caller".into(),
            caller.unwrap_or_else(|| Object::undefined("No caller defined")),
        );
        let Call { positional, mut named, .. } = call;
        let mut positional = positional.into_iter();
        for (parameter, default) in parameters {
            let given = positional.next().or_else(|| {
                Some(named.remove(named.iter().position(|(name, _)| name == parameter)?).1)
            });
            let value = match (given, default) {
                (Some(value), _) => value,
                (None, Some(default)) => inner.evaluate(default)?,
                (None, None) => {
                    Object::undefined(format!("parameter '{parameter}' was not provided"))
                }
            };
            inner.frame.set(parameter, value);
        }
        if *takes_varargs {
            inner.frame.set(&"varargs".into(), Object::tuple(positional));
        } else if positional.next().is_some() {
            return Err(invalid!("macro '{name}' takes at most {} argument(s)", parameters.len()));
        }
        if *takes_kwargs {
            inner.frame.set(&"kwargs".into(), Object::dict(named));
        } else if let Some((extra, _)) = named.first() {
            return Err(invalid!("macro '{name}' takes no keyword argument '{extra}'"));
        }
        inner.capture(body)
    }
}
