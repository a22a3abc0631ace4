use std::sync::Arc;

use super::expression::CAPTURED;
use super::{Evaluator, Output, Special};
use crate::Result;
use crate::object::{Object, printed_sum};
use crate::syntax::tree::{Expression, Located, Operator, Statement, Target};

/// How a run of statements ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Next,
    Break,
    Continue,
}

impl Evaluator<'_> {
    pub fn run(&self, body: &[Located], output: &mut Output) -> Result<Flow> {
        self.cx.descend()?;
        for Located { statement, line, column } in body {
            let flow = self.statement(statement, output).map_err(|error| {
                let source = self.frame.run.file.source.as_ref();
                error.at(source.map(|source| source.at(*line, *column)).as_ref())
            })?;
            if flow != Flow::Next {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    /// Runs `body`, and gives what it printed.
    pub fn capture(&self, body: &[Located]) -> Result<Object> {
        let mut output = Output::default();
        self.run(body, &mut output)?;
        output.into_object(self.cx)
    }

    fn statement(&self, statement: &Statement, output: &mut Output) -> Result<Flow> {
        let done = match statement {
            Statement::Text(text) => output.print(self.cx, text.clone().into()),
            Statement::Print(value) => self.print(value, output),
            Statement::Do(call) => self.evaluate(call).and_then(Object::defined).map(drop),
            Statement::If(test, then, otherwise) => {
                return self.run(if self.holds(test)? { then } else { otherwise }, output);
            }
            Statement::For(definition) => return self.run_loop(definition, output),
            Statement::Set(target, value) => {
                self.evaluate(value).and_then(|value| self.assign(target, value))
            }
            Statement::Capture { body, filter, target } => {
                self.filter_block(body, filter.as_ref(), target.as_ref(), output)
            }
            Statement::With(assignments, body) => return self.with(assignments, body, output),
            Statement::Macro(definition) => {
                self.frame.set(&definition.name, self.define(Arc::clone(definition)));
                Ok(())
            }
            Statement::CallBlock { callee, arguments, caller } => {
                self.call_block(callee, arguments, caller, output)
            }
            Statement::Block { name, is_scoped: true } => self.block(name, output),
            Statement::Block { name, is_scoped: false } => {
                Self { cx: self.cx, frame: self.frame.top_of_run() }.block(name, output)
            }
            Statement::Extends(name) => self.extend(name),
            Statement::Include { name, ignore_missing, with_context } => {
                self.include(name, *ignore_missing, *with_context, output)
            }
            Statement::Import { name, imported, with_context } => {
                self.import(name, imported, *with_context)
            }
            Statement::Break => return Ok(Flow::Break),
            Statement::Continue => return Ok(Flow::Continue),
        };
        done.map(|()| Flow::Next)
    }

    fn print(&self, value: &Expression, output: &mut Output) -> Result<()> {
        let object = match value {
            Expression::Arithmetic(Operator::Add, left, right) => {
                printed_sum(self.cx, self.evaluate(left)?, self.evaluate(right)?)
            }
            other => self.evaluate(other),
        };
        output.print(self.cx, object?)
    }

    fn with(
        &self,
        assignments: &[(Target, Expression)],
        body: &[Located],
        output: &mut Output,
    ) -> Result<Flow> {
        let inner = self.nested();
        for (target, value) in assignments {
            inner.assign(target, self.evaluate(value)?)?;
        }
        inner.run(body, output)
    }

    fn filter_block(
        &self,
        body: &[Located],
        filter: Option<&Expression>,
        target: Option<&Target>,
        output: &mut Output,
    ) -> Result<()> {
        let inner = self.nested();
        let mut value = inner.capture(body)?;
        if let Some(filter) = filter {
            inner.frame.set(&CAPTURED.into(), value);
            value = inner.evaluate(filter)?;
        }
        match target {
            Some(target) => self.assign(target, value),
            None => output.print(self.cx, value),
        }
    }

    pub fn assign(&self, target: &Target, value: Object) -> Result<()> {
        match target {
            Target::Name(name) => self.frame.set(name, value),
            Target::Attribute(owner, name) => {
                let owner = self.frame.resolve(self.cx, owner);
                let Some(Special::Namespace(attributes)) = owner.as_special() else {
                    return Err(invalid!("cannot assign attribute on non-namespace object"));
                };
                attributes.borrow_mut().insert(name.clone(), value);
            }
            Target::Unpack(targets) => {
                let items = value.items(self.cx)?;
                if items.len() != targets.len() {
                    let (expected, found) = (targets.len(), items.len());
                    return Err(invalid!("expected {expected} values to unpack, got {found}"));
                }
                for (target, item) in targets.iter().zip(items) {
                    self.assign(target, item)?;
                }
            }
        }
        Ok(())
    }
}
