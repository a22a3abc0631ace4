//! `for`, and the `loop` object inside it.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use refit_value::{Text, Value};

use super::statement::Flow;
use super::{Evaluator, Frame, Output, Special};
use crate::Result;
use crate::call::Call;
use crate::object::Object;
use crate::syntax::tree::Loop;

pub struct LoopState {
    pub items: Vec<Object>,
    index: Cell<usize>,
    depth: usize,
    last_seen: RefCell<Option<Value>>,
    definition: Arc<Loop>,
    outer: Weak<Frame>,
}

impl Evaluator<'_> {
    pub fn run_loop(&self, definition: &Arc<Loop>, output: &mut Output) -> Result<Flow> {
        self.iterate(definition, &self.evaluate(&definition.source)?, 0, output)
    }

    fn iterate(
        &self,
        definition: &Arc<Loop>,
        source: &Object,
        depth: usize,
        output: &mut Output,
    ) -> Result<Flow> {
        let items = self.kept_items(definition, source)?;
        if items.is_empty() {
            return self.nested().run(&definition.otherwise, output);
        }
        let object = Rc::new(Special::Loop(LoopState {
            items,
            index: Cell::new(0),
            depth,
            last_seen: RefCell::default(),
            definition: Arc::clone(definition),
            outer: Rc::downgrade(&self.frame),
        }));
        let Special::Loop(state) = &*object else { return Ok(Flow::Next) };
        let name = Text::from("loop");
        for (index, item) in state.items.iter().enumerate() {
            self.cx.spend(1)?;
            state.index.set(index);
            let turn = self.nested();
            turn.assign(&definition.target, item.clone())?;
            turn.frame.set(&name, Object::Special(Rc::clone(&object)));
            if turn.run(&definition.body, output)? == Flow::Break {
                break;
            }
        }
        Ok(Flow::Next)
    }

    fn kept_items(&self, definition: &Loop, source: &Object) -> Result<Vec<Object>> {
        let items = source.items(self.cx)?;
        let Some(filter) = &definition.filter else { return Ok(items) };
        let (trial, mut kept) = (self.nested(), Vec::new());
        for item in items {
            trial.assign(&definition.target, item.clone())?;
            if trial.holds(filter)? {
                kept.push(item);
            }
        }
        Ok(kept)
    }
}

impl LoopState {
    pub fn attribute(&self, name: &str) -> Option<Object> {
        let (index, length) = (self.index.get(), self.items.len());
        Some(match name {
            "index" => (index + 1).into(),
            "index0" => index.into(),
            "revindex" => (length - index).into(),
            "revindex0" => (length - index - 1).into(),
            "first" => (index == 0).into(),
            "last" => (index + 1 == length).into(),
            "length" => length.into(),
            "depth" => (self.depth + 1).into(),
            "depth0" => self.depth.into(),
            "previtem" => self.items.get(index.checked_sub(1)?)?.clone(),
            "nextitem" => self.items.get(index + 1)?.clone(),
            _ => return None,
        })
    }

    pub fn cycle(&self, choices: &[Object]) -> Result<Object> {
        let choice = self.index.get().checked_rem(choices.len()).and_then(|at| choices.get(at));
        choice.cloned().ok_or_else(|| invalid!("no items for cycling given"))
    }

    pub fn changed(&self, call: Call<'_>) -> Result<Object> {
        let current = Some(Object::from(call.positional).to_value(call.cx)?);
        Ok((self.last_seen.replace(current.clone()) != current).into())
    }

    /// `loop(items)`.
    pub fn recurse(&self, call: Call<'_>) -> Result<Object> {
        let frame = self.outer.upgrade().filter(|_| self.definition.recursive);
        let frame = frame.ok_or_else(|| invalid!("the loop must be marked `recursive`"))?;
        let (cx, mut output) = (call.cx, Output::default());
        let source = call.only()?.object()?;
        Evaluator { cx, frame }.iterate(&self.definition, &source, self.depth + 1, &mut output)?;
        output.into_object(cx)
    }
}
