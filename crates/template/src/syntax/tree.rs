//! A compiled template. It owns its text, and is shared between threads.

use std::sync::Arc;

use refit_value::{Text, Value, Written, has_template_syntax};

use super::Syntax;
use crate::plugins::Plugin;

pub struct Template {
    pub body: Body,
    pub blocks: Vec<(Text, Arc<Body>)>,
    pub syntax: Syntax,
    /// Whether it has an `extends` tag.
    pub extends: bool,
    /// How many newlines the source ends with. Ansible gives the result at least as many.
    pub final_newlines: usize,
    pub references: References,
}

#[derive(Default)]
pub struct References {
    /// The filters, tests and lookups whose names are written out.
    pub plugins: Vec<(Plugin, Text)>,
    /// Whether it can call a lookup.
    pub reaches_outside: bool,
}

pub type Body = Vec<Located>;

pub struct Located {
    pub statement: Statement,
    pub line: usize,
    pub column: usize,
}

pub enum Statement {
    Text(Text),
    Print(Expression),
    Do(Expression),
    If(Expression, Body, Body),
    For(Arc<Loop>),
    Set(Target, Expression),
    /// Renders `body`, passes it through `filter`, and assigns it or else prints it.
    Capture {
        body: Body,
        filter: Option<Expression>,
        target: Option<Target>,
    },
    With(Vec<(Target, Expression)>, Body),
    Macro(Arc<Macro>),
    CallBlock {
        callee: Expression,
        arguments: Vec<Parameter>,
        caller: Arc<Macro>,
    },
    /// Only a scoped block sees the variables of the loops and macros around it.
    Block {
        name: Text,
        is_scoped: bool,
    },
    Extends(Expression),
    Include {
        name: Expression,
        ignore_missing: bool,
        with_context: bool,
    },
    Import {
        name: Expression,
        imported: Imported,
        with_context: bool,
    },
    Break,
    Continue,
}

pub struct Loop {
    pub target: Target,
    pub source: Expression,
    pub filter: Option<Expression>,
    pub recursive: bool,
    pub body: Body,
    pub otherwise: Body,
}

pub struct Macro {
    pub name: Text,
    pub parameters: Vec<(Text, Option<Expression>)>,
    pub body: Body,
    /// A macro takes extra arguments only if its body mentions `varargs` or `kwargs`.
    pub takes_varargs: bool,
    pub takes_kwargs: bool,
}

pub enum Imported {
    Module(Text),
    /// Names, and what each is called here.
    Names(Vec<(Text, Text)>),
}

pub enum Target {
    Name(Text),
    /// An attribute of a namespace.
    Attribute(Text, Text),
    Unpack(Vec<Target>),
}

pub enum Expression {
    Constant(Value),
    /// A string with a template inside, in a condition or in the terms of a lookup.
    Embedded(Written),
    Variable(Text),
    /// The text that a `filter` or `set` block rendered.
    Captured,
    List(Vec<Expression>),
    Tuple(Vec<Expression>),
    Dict(Vec<(Expression, Expression)>),
    Attribute(Box<Expression>, Text),
    Item(Box<Expression>, Box<Expression>),
    Slice(Box<Expression>, Box<[Option<Expression>; 3]>),
    Not(Box<Expression>),
    Negate(Box<Expression>),
    And(Box<Expression>, Box<Expression>),
    Or(Box<Expression>, Box<Expression>),
    Arithmetic(Operator, Box<Expression>, Box<Expression>),
    Compare(Box<Expression>, Vec<(Comparison, Expression)>),
    Conditional {
        test: Box<Expression>,
        then: Box<Expression>,
        otherwise: Option<Box<Expression>>,
    },
    /// The subject is the first argument.
    Plugin(Plugin, Text, Vec<Parameter>),
    Call(Box<Expression>, Vec<Parameter>),
}

impl Expression {
    /// Makes templates of the strings that can reach the expression's value as they are.
    pub fn embed_templates(&mut self) {
        match self {
            Self::Constant(Value::Str(text)) if has_template_syntax(text) => {
                *self = Self::Embedded(Written { text: text.clone(), position: None });
            }
            Self::List(items) | Self::Tuple(items) => {
                items.iter_mut().for_each(Self::embed_templates)
            }
            Self::Dict(entries) => {
                entries.iter_mut().for_each(|(_, value)| value.embed_templates())
            }
            Self::And(left, right) | Self::Or(left, right) => {
                left.embed_templates();
                right.embed_templates();
            }
            Self::Conditional { then, otherwise, .. } => {
                std::iter::once(then).chain(otherwise).for_each(|branch| branch.embed_templates());
            }
            Self::Plugin(Plugin::Filter, name, arguments)
                if ["default", "d", "ternary"].contains(&name.as_str()) =>
            {
                arguments.iter_mut().for_each(Parameter::embed_templates);
            }
            _ => {}
        }
    }
}

impl Parameter {
    pub fn embed_templates(&mut self) {
        if let Self::Positional(value) | Self::Spread(value) = self {
            value.embed_templates();
        }
    }
}

/// An argument as it is written.
pub enum Parameter {
    Positional(Expression),
    Named(Text, Expression),
    Spread(Expression),
    SpreadNamed(Expression),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    Concatenate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}
