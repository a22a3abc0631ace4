use num_traits::Signed;
use refit_value::Text;

use super::Evaluator;
use crate::call::{Argument, Call};
use crate::context::GROUPS;
use crate::object::{self, Dict, Object};
use crate::plugins::Plugin;
use crate::syntax::tree::{Comparison, Expression, Operator, Parameter};
use crate::{Consulted, Result};

/// The name under which a block's text waits for its filters. No template can spell it.
pub const CAPTURED: &str = "<captured>";

fn is_groups(expression: &Expression) -> bool {
    matches!(expression, Expression::Variable(name) if name.as_str() == GROUPS)
}

impl<'a> Evaluator<'a> {
    pub fn evaluate(&self, expression: &Expression) -> Result<Object> {
        let cx = self.cx;
        cx.descend()?;
        match expression {
            Expression::Constant(value) => Ok(Object::stored(value, cx.scope, None)),
            Expression::Embedded(written) => Object::deferring_undefined(cx.render(written)),
            Expression::Variable(name) => {
                if is_groups(expression) {
                    cx.step().consulted(Consulted::Groups);
                }
                Ok(self.variable(name))
            }
            Expression::Captured => Ok(self.frame.resolve(cx, &CAPTURED.into())),
            Expression::List(items) => self.all(items).map(Object::from),
            Expression::Tuple(items) => self.all(items).map(Object::tuple),
            Expression::Dict(entries) => self.dict(entries),
            Expression::Attribute(owner, name) if is_groups(owner) => {
                Ok(self.groups_for(Some(name)).attribute(cx, name))
            }
            Expression::Item(owner, key) if is_groups(owner) => {
                let key = self.evaluate(key)?;
                self.groups_for(key.as_str()).item(cx, &key)
            }
            Expression::Attribute(owner, name) => Ok(self.evaluate(owner)?.attribute(cx, name)),
            Expression::Item(owner, key) => self.evaluate(owner)?.item(cx, &self.evaluate(key)?),
            Expression::Slice(subject, bounds) => self.slice(subject, bounds),
            Expression::Not(operand) => self.holds(operand).map(|holds| (!holds).into()),
            Expression::Negate(operand) => self.negate(operand),
            Expression::And(left, right) => self.short_circuit(left, false, right),
            Expression::Or(left, right) => self.short_circuit(left, true, right),
            Expression::Arithmetic(operator, left, right) => {
                object::arithmetic(cx, *operator, self.evaluate(left)?, self.evaluate(right)?)
            }
            Expression::Compare(first, links) => self.compare(first, links),
            Expression::Conditional { test, then, otherwise } => {
                self.choose(test, then, otherwise.as_deref())
            }
            Expression::Plugin(plugin, name, parameters) => self.plugin(*plugin, name, parameters),
            Expression::Call(callee, parameters) => self.call(callee, parameters),
        }
    }

    pub fn holds(&self, expression: &Expression) -> Result<bool> {
        self.evaluate(expression)?.truth(self.cx)
    }

    fn variable(&self, name: &Text) -> Object {
        match name.as_str() {
            "self" => self.block_references(),
            _ => self.frame.resolve(self.cx, name),
        }
    }

    /// `groups`, to take one group from. A change in the others then means nothing to the step.
    fn groups_for(&self, group: Option<&str>) -> Object {
        self.cx.step().consulted(group.map_or(Consulted::Groups, Consulted::Group));
        self.variable(&GROUPS.into())
    }

    fn all(&self, expressions: &[Expression]) -> Result<Vec<Object>> {
        expressions.iter().map(|expression| self.evaluate(expression)).collect()
    }

    fn dict(&self, entries: &[(Expression, Expression)]) -> Result<Object> {
        let entries = entries
            .iter()
            .map(|(key, value)| Ok((self.evaluate(key)?.to_key(self.cx)?, self.evaluate(value)?)));
        entries.collect::<Result<_>>().map(Dict::built)
    }

    fn slice(&self, subject: &Expression, bounds: &[Option<Expression>; 3]) -> Result<Object> {
        let subject = self.evaluate(subject)?;
        let [start, end, step] = bounds.each_ref().map(|bound| {
            let Some(bound) = bound else { return Ok(None) };
            match self.evaluate(bound)? {
                Object::Big(far) => Ok(Some(if far.is_negative() { -i64::MAX } else { i64::MAX })),
                near => Argument::new(self.cx, near).optional().map(Argument::int).transpose(),
            }
        });
        self.cx.account(object::slice(self.cx, &subject, [start?, end?, step?])?)
    }

    fn negate(&self, operand: &Expression) -> Result<Object> {
        match self.evaluate(operand)? {
            Object::Float(value) => Ok(Object::Float(-value)),
            Object::Duration(duration) => Ok(Object::Duration(-duration)),
            other => object::arithmetic(self.cx, Operator::Subtract, Object::Int(0), other),
        }
    }

    fn short_circuit(
        &self,
        left: &Expression,
        decides: bool,
        right: &Expression,
    ) -> Result<Object> {
        let left = self.evaluate(left)?;
        if left.truth(self.cx)? == decides { Ok(left) } else { self.evaluate(right) }
    }

    fn compare(&self, first: &Expression, links: &[(Comparison, Expression)]) -> Result<Object> {
        let mut left = self.evaluate(first)?;
        for (comparison, right) in links {
            let right = self.evaluate(right)?;
            if !left.compare(self.cx, *comparison, &right)? {
                return Ok(false.into());
            }
            left = right;
        }
        Ok(true.into())
    }

    fn choose(
        &self,
        test: &Expression,
        then: &Expression,
        otherwise: Option<&Expression>,
    ) -> Result<Object> {
        match if self.holds(test)? { Some(then) } else { otherwise } {
            Some(chosen) => self.evaluate(chosen),
            None => Ok(Object::no_else()),
        }
    }

    fn plugin(&self, plugin: Plugin, name: &str, parameters: &[Parameter]) -> Result<Object> {
        let call = self.arguments(parameters)?;
        Object::deferring_undefined(self.cx.calling_from(&self.frame, || plugin.call(name, call)))
    }

    fn call(&self, callee: &Expression, parameters: &[Parameter]) -> Result<Object> {
        let callee = match callee {
            Expression::Attribute(owner, name) if is_groups(owner) && name.as_str() == "get" => {
                let call = self.arguments(parameters)?;
                let groups = self.groups_for(call.positional.first().and_then(Object::as_str));
                return groups.attribute(self.cx, name).call(call);
            }
            Expression::Attribute(owner, name) => {
                let owner = self.evaluate(owner)?;
                match owner.attribute(self.cx, name) {
                    found if found.is_callable() => found,
                    other => owner.text_method(self.cx, name).unwrap_or(other),
                }
            }
            other => self.evaluate(other)?,
        };
        callee.call(self.arguments(parameters)?)
    }

    pub fn arguments(&self, parameters: &[Parameter]) -> Result<Call<'a>> {
        let mut call = Call::new(self.cx, Vec::with_capacity(parameters.len()));
        for parameter in parameters {
            match parameter {
                Parameter::Positional(value) => call.positional.push(self.evaluate(value)?),
                Parameter::Named(name, value) => {
                    call.named.push((name.clone(), self.evaluate(value)?));
                }
                Parameter::Spread(items) => {
                    call.positional.extend(self.evaluate(items)?.items(self.cx)?);
                }
                Parameter::SpreadNamed(entries) => {
                    let entries = Argument::new(self.cx, self.evaluate(entries)?).entries()?;
                    for (key, value) in entries {
                        let name = Text::from(key.to_string());
                        if call.named.iter().any(|(known, _)| *known == name) {
                            return Err(invalid!("got multiple values for the argument '{name}'"));
                        }
                        call.named.push((name, value));
                    }
                }
            }
        }
        Ok(call)
    }
}
