//! Converts minijinja's tree, which borrows the source, into ours.

use std::sync::Arc;

use minijinja::machinery::Span;
use minijinja::machinery::ast::{self, BinOpKind, CallArg, CompareOpKind, Expr, Stmt, UnaryOpKind};
use refit_value::{Text, Value, has_template_syntax, literal};

use super::parse::{DISGUISED_BLOCK, LONGEST_INTEGER};
use super::tree::{
    Body, Comparison, Expression, Imported, Located, Loop, Macro, Operator, Parameter, References,
    Statement, Target, Template,
};
use super::{Mode, Syntax, SyntaxError};
use crate::plugins::Plugin;

const MAX_DEPTH: usize = 400;

type Result<T> = std::result::Result<T, SyntaxError>;

pub fn lower(
    tree: &Stmt<'_>,
    text: &str,
    mode: Mode,
    syntax: Syntax,
    skipped_lines: usize,
) -> Result<Template> {
    let mut lowering = Lowering {
        text,
        mode,
        syntax: &syntax,
        skipped_lines,
        line: 1,
        depth: 0,
        plain_backslashes: false,
        mentions: [false; 2],
        blocks: Vec::new(),
        extends: false,
        references: References::default(),
    };
    let body = match tree {
        Stmt::Template(template) => lowering.body(&template.children)?,
        other => vec![lowering.located(other)?],
    };
    if mode.is_expression() && body.len() != 1 {
        return Err(lowering.error("unexpected input after the expression"));
    }
    let Lowering { blocks, extends, references, .. } = lowering;
    let final_newlines = text.len() - text.trim_end_matches('\n').len();
    Ok(Template { body, blocks, syntax, extends, final_newlines, references })
}

struct Lowering<'a> {
    text: &'a str,
    mode: Mode,
    syntax: &'a Syntax,
    skipped_lines: usize,
    line: usize,
    depth: usize,
    plain_backslashes: bool,
    /// Whether `varargs` and `kwargs` have been seen in the current macro.
    mentions: [bool; 2],
    blocks: Vec<(Text, Arc<Body>)>,
    extends: bool,
    references: References,
}

impl<'a> Lowering<'a> {
    fn error(&self, message: &str) -> SyntaxError {
        SyntaxError { message: message.to_owned(), line: self.line }
    }

    fn source(&self, span: Span) -> &'a str {
        self.text.get(span.start_offset as usize..span.end_offset as usize).unwrap_or_default()
    }

    fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self.error("it is nested too deeply"));
        }
        let lowered = lower(self);
        self.depth -= 1;
        lowered
    }

    fn body(&mut self, statements: &[Stmt<'_>]) -> Result<Body> {
        self.nested(|this| statements.iter().map(|statement| this.located(statement)).collect())
    }

    fn located(&mut self, statement: &Stmt<'_>) -> Result<Located> {
        macro_rules! span {
            ($($kind:ident)*) => { match statement { $(Stmt::$kind(node) => node.span(),)* } };
        }
        let span = span!(Template EmitExpr EmitRaw ForLoop IfCond WithBlock Set SetBlock AutoEscape
            FilterBlock Block Import FromImport Extends Include Macro CallBlock Continue Break Do);
        let line = usize::from(span.start_line) + self.skipped_lines;
        self.line = line;
        self.plain_backslashes =
            self.mode == Mode::Inline && matches!(statement, Stmt::EmitExpr(_));
        let statement = self.statement(statement, span)?;
        Ok(Located { statement, line, column: usize::from(span.start_col) + 1 })
    }

    fn statement(&mut self, statement: &Stmt<'_>, span: Span) -> Result<Statement> {
        Ok(match statement {
            Stmt::Template(node) => Statement::With(Vec::new(), self.body(&node.children)?),
            Stmt::EmitRaw(_) => Statement::Text(self.raw_text(span)),
            Stmt::EmitExpr(node) => Statement::Print(self.expression(&node.expr)?),
            Stmt::Do(node) => Statement::Do(self.call(&node.call)?),
            Stmt::IfCond(node) => Statement::If(
                self.expression(&node.expr)?,
                self.body(&node.true_body)?,
                self.body(&node.false_body)?,
            ),
            Stmt::ForLoop(node) => Statement::For(Arc::new(Loop {
                target: self.target(&node.target)?,
                source: self.expression(&node.iter)?,
                filter: self.optional(node.filter_expr.as_ref())?,
                recursive: node.recursive,
                body: self.body(&node.body)?,
                otherwise: self.body(&node.else_body)?,
            })),
            Stmt::Set(node) => {
                Statement::Set(self.target(&node.target)?, self.expression(&node.expr)?)
            }
            Stmt::SetBlock(node) => Statement::Capture {
                target: Some(self.target(&node.target)?),
                filter: self.optional(node.filter.as_ref())?,
                body: self.body(&node.body)?,
            },
            Stmt::FilterBlock(node) => self.filter_block(node)?,
            Stmt::WithBlock(node) => {
                let assignments = node.assignments.iter();
                let assignments = assignments
                    .map(|(target, value)| Ok((self.target(target)?, self.expression(value)?)));
                Statement::With(assignments.collect::<Result<_>>()?, self.body(&node.body)?)
            }
            Stmt::AutoEscape(node) => match self.expression(&node.enabled)? {
                Expression::Constant(Value::Bool(false)) => {
                    Statement::With(Vec::new(), self.body(&node.body)?)
                }
                _ => return Err(self.error("refit has no autoescape; use the `escape` filter")),
            },
            Stmt::Macro(node) => Statement::Macro(self.definition(node)?),
            Stmt::CallBlock(node) => Statement::CallBlock {
                callee: self.expression(&node.call.expr)?,
                arguments: self.parameters(&node.call.args)?,
                caller: self.definition(&node.macro_decl)?,
            },
            Stmt::Block(node) => {
                let tag = self.source(span).split(self.syntax.block_end_string.as_str()).next();
                let mut words = tag.unwrap_or_default().split([' ', '\t', '\n', '-', '+']);
                self.block(node.name, words.any(|word| word == "scoped"), &node.body)?
            }
            Stmt::Extends(node) => {
                self.extends = true;
                Statement::Extends(self.expression(&node.name)?)
            }
            Stmt::Include(node) => Statement::Include {
                name: self.expression(&node.name)?,
                ignore_missing: node.ignore_missing,
                with_context: !self.ends_with_context(span, "without"),
            },
            Stmt::Import(node) => Statement::Import {
                name: self.expression(&node.expr)?,
                imported: Imported::Module(self.name(&node.name)?),
                with_context: self.ends_with_context(span, "with"),
            },
            Stmt::FromImport(node) => {
                let names = node.names.iter().map(|(name, alias)| {
                    Ok((self.name(name)?, self.name(alias.as_ref().unwrap_or(name))?))
                });
                Statement::Import {
                    imported: Imported::Names(names.collect::<Result<_>>()?),
                    name: self.expression(&node.expr)?,
                    with_context: self.ends_with_context(span, "with"),
                }
            }
            Stmt::Continue(_) => Statement::Continue,
            Stmt::Break(_) => Statement::Break,
        })
    }

    fn block(&mut self, name: &str, is_scoped: bool, body: &[Stmt<'_>]) -> Result<Statement> {
        let body = Arc::new(self.body(body)?);
        self.blocks.push((name.into(), body));
        Ok(Statement::Block { name: name.into(), is_scoped })
    }

    fn filter_block(&mut self, node: &ast::FilterBlock<'_>) -> Result<Statement> {
        if let Expr::Filter(filter) = &node.filter
            && let Some(name) =
                filter.name.strip_prefix(DISGUISED_BLOCK.trim_start_matches("filter "))
        {
            return self.block(name.trim(), !filter.args.is_empty(), &node.body);
        }
        let filter = Some(self.expression(&node.filter)?);
        Ok(Statement::Capture { target: None, filter, body: self.body(&node.body)? })
    }

    /// minijinja reads `with context` and `without context`, but does not keep them.
    fn ends_with_context(&self, span: Span, word: &str) -> bool {
        self.source(span).split_whitespace().rev().take(2).eq(["context", word])
    }

    /// The text as it was before masking. minijinja trims the newline after `raw`; Jinja keeps it.
    fn raw_text(&self, span: Span) -> Text {
        let tag = (self.text.get(..span.start_offset as usize))
            .and_then(|before| {
                before.strip_suffix('\n')?.strip_suffix(&self.syntax.block_end_string)
            })
            .and_then(|tag| tag.trim_end().strip_suffix("raw"))
            .map(|opening| opening.trim_end().trim_end_matches(['-', '+']));
        let follows_raw = tag.is_some_and(|tag| tag.ends_with(&self.syntax.block_start_string));
        let text = [if follows_raw { "\n" } else { "" }, self.source(span)].concat();
        Text::from(text.replace('\n', &self.syntax.newline_sequence)).trusted_if(true)
    }

    fn definition(&mut self, node: &ast::Macro<'_>) -> Result<Arc<Macro>> {
        let required = node.args.len().saturating_sub(node.defaults.len());
        let defaults = std::iter::repeat_n(None, required).chain(node.defaults.iter().map(Some));
        let parameters = node.args.iter().zip(defaults);
        let parameters = parameters
            .map(|(name, default)| Ok((self.name(name)?, self.optional(default)?)))
            .collect::<Result<_>>()?;
        let outer = std::mem::take(&mut self.mentions);
        let body = self.body(&node.body)?;
        let [takes_varargs, takes_kwargs] = self.mentions;
        self.mentions = [outer[0] || takes_varargs, outer[1] || takes_kwargs];
        Ok(Arc::new(Macro {
            name: node.name.into(),
            parameters,
            body,
            takes_varargs,
            takes_kwargs,
        }))
    }

    fn name(&self, expression: &Expr<'_>) -> Result<Text> {
        match expression {
            Expr::Var(variable) => Ok(variable.id.into()),
            _ => Err(self.error("expected a name")),
        }
    }

    fn target(&self, expression: &Expr<'_>) -> Result<Target> {
        Ok(match expression {
            Expr::GetAttr(node) => Target::Attribute(self.name(&node.expr)?, node.name.into()),
            Expr::List(node) => Target::Unpack(
                node.items.iter().map(|item| self.target(item)).collect::<Result<_>>()?,
            ),
            other => Target::Name(self.name(other)?),
        })
    }

    fn expression(&mut self, expression: &Expr<'_>) -> Result<Expression> {
        self.nested(|this| this.unguarded(expression))
    }

    fn boxed(&mut self, expression: &Expr<'_>) -> Result<Box<Expression>> {
        self.expression(expression).map(Box::new)
    }

    fn optional(&mut self, expression: Option<&Expr<'_>>) -> Result<Option<Expression>> {
        expression.map(|expression| self.expression(expression)).transpose()
    }

    fn all(&mut self, expressions: &[Expr<'_>]) -> Result<Vec<Expression>> {
        expressions.iter().map(|expression| self.expression(expression)).collect()
    }

    fn unguarded(&mut self, expression: &Expr<'_>) -> Result<Expression> {
        Ok(match expression {
            Expr::Const(node) => {
                let mut constant = Expression::Constant(self.constant(&node.value, node.span())?);
                if self.mode == Mode::Condition
                    && node.value.as_str().is_some()
                    && self.is_template(node.span())
                {
                    constant.embed_templates();
                }
                constant
            }
            Expr::Var(node) => {
                self.mentions[0] |= node.id == "varargs";
                self.mentions[1] |= node.id == "kwargs";
                self.references.reaches_outside |= matches!(node.id, "lookup" | "query" | "q");
                Expression::Variable(node.id.into())
            }
            Expr::List(node) => Expression::List(self.all(&node.items)?),
            Expr::Tuple(node) => Expression::Tuple(self.all(&node.items)?),
            Expr::Map(node) => {
                let keys = self.all(&node.keys)?;
                Expression::Dict(keys.into_iter().zip(self.all(&node.values)?).collect())
            }
            Expr::GetAttr(node) => Expression::Attribute(self.boxed(&node.expr)?, node.name.into()),
            Expr::GetItem(node) => {
                Expression::Item(self.boxed(&node.expr)?, self.boxed(&node.subscript_expr)?)
            }
            Expr::Slice(node) => {
                let [start, end, step] = [&node.start, &node.stop, &node.step]
                    .map(|bound| self.optional(bound.as_ref()));
                Expression::Slice(self.boxed(&node.expr)?, Box::new([start?, end?, step?]))
            }
            Expr::UnaryOp(node) => match node.op {
                UnaryOpKind::Not => Expression::Not(self.boxed(&node.expr)?),
                UnaryOpKind::Neg => Expression::Negate(self.boxed(&node.expr)?),
            },
            Expr::BinOp(node) => binary(node.op, self.boxed(&node.left)?, self.boxed(&node.right)?),
            Expr::Compare(node) => {
                let first = self.boxed(&node.expr)?;
                let links = node.ops.iter();
                let links =
                    links.map(|link| Ok((comparison(link.op), self.expression(&link.expr)?)));
                Expression::Compare(first, links.collect::<Result<_>>()?)
            }
            Expr::IfExpr(node) => Expression::Conditional {
                test: self.boxed(&node.test_expr)?,
                then: self.boxed(&node.true_expr)?,
                otherwise: self.optional(node.false_expr.as_ref())?.map(Box::new),
            },
            Expr::Filter(node) => {
                self.plugin(Plugin::Filter, node.name, node.expr.as_ref(), &node.args)?
            }
            Expr::Test(node) => {
                self.plugin(Plugin::Test, node.name, Some(&node.expr), &node.args)?
            }
            Expr::Call(node) => self.call(node)?,
        })
    }

    fn constant(&self, value: &minijinja::Value, span: Span) -> Result<Value> {
        use minijinja::value::ValueKind;
        Ok(match value.kind() {
            ValueKind::String => {
                Text::from(self.string(self.source(span))?).trusted_if(true).into()
            }
            ValueKind::Bool => value.is_true().into(),
            ValueKind::Number if value.is_integer() => {
                // The source has the digits that were hidden from minijinja.
                let written = Some(self.source(span)).filter(|text| text.len() > LONGEST_INTEGER);
                (written
                    .and_then(literal::parse)
                    .or_else(|| Value::from_decimal(&value.to_string())))
                .ok_or_else(|| self.error("the integer has too many digits"))?
            }
            _ => f64::try_from(value.clone()).ok().into(),
        })
    }

    /// Braces that are no template, as in `'{{' in text`, are plain characters.
    fn is_template(&self, span: Span) -> bool {
        let text = self.string(self.source(span));
        text.is_ok_and(|text| {
            has_template_syntax(&text) && super::compile(&text, Mode::Inline).is_ok()
        })
    }

    /// The value of one or more adjacent string literals.
    fn string(&self, mut source: &str) -> Result<String> {
        let mut value = String::new();
        while let Some(quote) = source.chars().next() {
            let inside = &source[quote.len_utf8()..];
            let mut escaped = false;
            let closes = |c: char| {
                let closes = c == quote && !escaped;
                escaped = !escaped && c == '\\';
                closes
            };
            let (body, rest) = inside.split_once(closes).unwrap_or((inside, ""));
            let body = body.replace('\n', &self.syntax.newline_sequence);
            let body = if self.plain_backslashes { Some(body) } else { literal::unescape(&body) };
            value.push_str(&body.ok_or_else(|| self.error("a string has a bad escape"))?);
            source = rest.trim_start();
        }
        Ok(value)
    }

    fn call(&mut self, node: &ast::Call<'_>) -> Result<Expression> {
        let (callee, mut arguments) = (self.boxed(&node.expr)?, self.parameters(&node.args)?);
        if matches!(node.expr, Expr::Var(ref name) if matches!(name.id, "lookup" | "query" | "q")) {
            self.note_named_by(Plugin::Lookup, arguments.first());
            arguments.iter_mut().skip(1).for_each(Parameter::embed_templates);
        }
        Ok(Expression::Call(callee, arguments))
    }

    fn plugin(
        &mut self,
        plugin: Plugin,
        name: &str,
        subject: Option<&Expr<'_>>,
        arguments: &[CallArg<'_>],
    ) -> Result<Expression> {
        let subject = self.optional(subject)?.unwrap_or(Expression::Captured);
        let mut arguments = self.parameters(arguments)?;
        let name: Text = name.split_whitespace().collect::<String>().into();
        match name.trim_start_matches("ansible.builtin.") {
            "map" => self.note_named_by(Plugin::Filter, arguments.first()),
            "select" | "reject" => self.note_named_by(Plugin::Test, arguments.first()),
            "selectattr" | "rejectattr" => self.note_named_by(Plugin::Test, arguments.get(1)),
            _ => {}
        }
        self.note(plugin, &name);
        arguments.insert(0, Parameter::Positional(subject));
        Ok(Expression::Plugin(plugin, name, arguments))
    }

    fn note_named_by(&mut self, plugin: Plugin, argument: Option<&Parameter>) {
        if let Some(Parameter::Positional(Expression::Constant(Value::Str(name)))) = argument {
            self.note(plugin, name);
        }
    }

    fn note(&mut self, plugin: Plugin, name: &Text) {
        let reference = (plugin, name.clone());
        if !self.references.plugins.contains(&reference) {
            self.references.plugins.push(reference);
        }
    }

    fn parameters(&mut self, arguments: &[CallArg<'_>]) -> Result<Vec<Parameter>> {
        let lower = |argument: &CallArg<'_>| {
            Ok(match argument {
                CallArg::Pos(value) => Parameter::Positional(self.expression(value)?),
                CallArg::Kwarg(name, value) => {
                    Parameter::Named((*name).into(), self.expression(value)?)
                }
                CallArg::PosSplat(value) => Parameter::Spread(self.expression(value)?),
                CallArg::KwargSplat(value) => Parameter::SpreadNamed(self.expression(value)?),
            })
        };
        arguments.iter().map(lower).collect()
    }
}

fn binary(kind: BinOpKind, left: Box<Expression>, right: Box<Expression>) -> Expression {
    let arithmetic = match kind {
        BinOpKind::ScAnd => return Expression::And(left, right),
        BinOpKind::ScOr => return Expression::Or(left, right),
        BinOpKind::Add => Ok(Operator::Add),
        BinOpKind::Sub => Ok(Operator::Subtract),
        BinOpKind::Mul => Ok(Operator::Multiply),
        BinOpKind::Div => Ok(Operator::Divide),
        BinOpKind::FloorDiv => Ok(Operator::FloorDivide),
        BinOpKind::Rem => Ok(Operator::Remainder),
        BinOpKind::Pow => Ok(Operator::Power),
        BinOpKind::Concat => Ok(Operator::Concatenate),
        BinOpKind::Eq => Err(Comparison::Equal),
        BinOpKind::Ne => Err(Comparison::NotEqual),
        BinOpKind::Lt => Err(Comparison::Less),
        BinOpKind::Lte => Err(Comparison::LessOrEqual),
        BinOpKind::Gt => Err(Comparison::Greater),
        BinOpKind::Gte => Err(Comparison::GreaterOrEqual),
        BinOpKind::In => Err(Comparison::In),
    };
    match arithmetic {
        Ok(operator) => Expression::Arithmetic(operator, left, right),
        Err(comparison) => Expression::Compare(left, vec![(comparison, *right)]),
    }
}

fn comparison(kind: CompareOpKind) -> Comparison {
    match kind {
        CompareOpKind::Eq => Comparison::Equal,
        CompareOpKind::Ne => Comparison::NotEqual,
        CompareOpKind::Lt => Comparison::Less,
        CompareOpKind::Lte => Comparison::LessOrEqual,
        CompareOpKind::Gt => Comparison::Greater,
        CompareOpKind::Gte => Comparison::GreaterOrEqual,
        CompareOpKind::In => Comparison::In,
        CompareOpKind::NotIn => Comparison::NotIn,
    }
}
