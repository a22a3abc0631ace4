//! The names that a template has bound.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use refit_value::Text;

use super::{File, globals};
use crate::TemplateError;
use crate::context::Context;
use crate::error::Fault;
use crate::object::Object;
use crate::syntax::tree::Body;

/// One rendering of one file.
pub struct Run {
    pub file: File,
    /// Where the outermost file is.
    pub folder: Option<PathBuf>,
    /// The blocks of the templates that extend this one, most derived first, and then its own.
    pub blocks: Vec<(Text, Arc<Body>, File)>,
    /// The template that this one turned out to extend.
    pub parent: RefCell<Option<File>>,
    /// False in a file that was imported without context.
    pub sees_variables: bool,
}

impl Run {
    pub fn new(file: File, folder: Option<PathBuf>) -> Self {
        let own = file.template.blocks.iter();
        let blocks =
            own.map(|(name, body)| (name.clone(), Arc::clone(body), file.clone())).collect();
        Self { file, folder, blocks, parent: RefCell::default(), sees_variables: true }
    }
}

pub struct Frame {
    pub run: Rc<Run>,
    outer: Option<Rc<Self>>,
    bound: RefCell<Vec<(Text, Object)>>,
    /// In the outermost frame, the variables read so far. Changes to them last for this template.
    read: RefCell<Vec<(Text, Object)>>,
}

impl Frame {
    pub fn top(run: Run, outer: Option<&Rc<Self>>) -> Rc<Self> {
        Self::new(Rc::new(run), outer.cloned())
    }

    pub fn inside(outer: &Rc<Self>) -> Rc<Self> {
        Self::new(Rc::clone(&outer.run), Some(Rc::clone(outer)))
    }

    fn new(run: Rc<Run>, outer: Option<Rc<Self>>) -> Rc<Self> {
        Rc::new(Self { run, outer, bound: RefCell::default(), read: RefCell::default() })
    }

    /// The outermost frame of the same rendering of the same file.
    pub fn top_of_run(self: &Rc<Self>) -> Rc<Self> {
        let mut frame = self;
        while let Some(outer) = frame.outer.as_ref().filter(|it| Rc::ptr_eq(&it.run, &self.run)) {
            frame = outer;
        }
        Rc::clone(frame)
    }

    pub fn set(&self, name: &Text, value: Object) {
        let mut bound = self.bound.borrow_mut();
        match bound.iter_mut().find(|(known, _)| known == name) {
            Some((_, slot)) => *slot = value,
            None => bound.push((name.clone(), value)),
        }
    }

    pub fn bound(&self) -> Vec<(Text, Object)> {
        self.bound.borrow().clone()
    }

    /// What the template has bound to the name, here or further out.
    pub fn find(&self, name: &str) -> Option<Object> {
        std::iter::successors(Some(self), |frame| frame.outer.as_deref()).find_map(|frame| {
            let bound = frame.bound.borrow();
            bound.iter().find(|(known, _)| known.as_str() == name).map(|(_, value)| value.clone())
        })
    }

    pub fn resolve(&self, cx: Context<'_>, name: &Text) -> Object {
        let find = |names: &RefCell<Vec<(Text, Object)>>| {
            names.borrow().iter().find(|(known, _)| known == name).map(|(_, value)| value.clone())
        };
        let mut frame = self;
        loop {
            match (find(&frame.bound), &frame.outer) {
                (Some(value), _) => return value,
                (None, Some(outer)) => frame = outer,
                (None, None) => break,
            }
        }
        find(&frame.read).unwrap_or_else(|| {
            let value =
                (frame.run.sees_variables.then(|| cx.variable_in_expression(name)).flatten())
                    .or_else(|| globals::find(cx, name))
                    .unwrap_or_else(|| {
                        TemplateError::from(Fault::UndefinedVariable(name.clone())).into()
                    });
            frame.read.borrow_mut().push((name.clone(), value.clone()));
            value
        })
    }
}
