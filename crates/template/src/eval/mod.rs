//! Runs a compiled template.

mod compose;
mod expression;
mod frame;
mod globals;
mod loops;
mod macros;
mod output;
mod special;
mod statement;

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

pub use frame::Frame;
use frame::Run;
use output::Output;
pub use special::Special;

use refit_value::Text;
use refit_value::source::Source;

use super::Result;
use super::context::Context;
use super::object::Object;
use super::syntax::tree::Template;

/// A template, and its source if errors should point into it.
#[derive(Clone)]
pub struct File {
    pub template: Arc<Template>,
    pub source: Option<Arc<Source>>,
}

/// A place in a running template.
#[derive(Clone)]
struct Evaluator<'a> {
    cx: Context<'a>,
    frame: Rc<Frame>,
}

impl Evaluator<'_> {
    /// The same place, with room for variables of its own.
    fn nested(&self) -> Self {
        Self { cx: self.cx, frame: Frame::inside(&self.frame) }
    }
}

pub fn render_inline(cx: Context<'_>, template: &Arc<Template>) -> Result<Object> {
    match run(cx, File { template: Arc::clone(template), source: None }, None)? {
        // As in ansible-core 2.18. Roles compare such a value with '', which 2.19's `none` is not.
        Output::Empty => Ok(with_final_newlines("".into(), template).into()),
        output => native(cx, output, template),
    }
}

/// A template that prints just one value gives that value, of whatever type. `folder` is searched
/// for the files that it includes.
pub fn render_native(cx: Context<'_>, file: File, folder: Option<&Path>) -> Result<Object> {
    let template = Arc::clone(&file.template);
    native(cx, run(cx, file, folder)?, &template)
}

fn native(cx: Context<'_>, output: Output, template: &Template) -> Result<Object> {
    Ok(match output.into_object(cx)? {
        Object::Str(text) => with_final_newlines(text, template).into(),
        other => other,
    })
}

pub fn render_text(cx: Context<'_>, file: File, folder: Option<&Path>) -> Result<Text> {
    let template = Arc::clone(&file.template);
    Ok(with_final_newlines(run(cx, file, folder)?.into_text(cx)?, &template))
}

fn run(cx: Context<'_>, file: File, folder: Option<&Path>) -> Result<Output> {
    let mut output = Output::default();
    let frame = Frame::top(Run::new(file, folder.map(Path::to_owned)), None);
    Evaluator { cx, frame }.run_template(&mut output)?;
    Ok(output)
}

fn with_final_newlines(text: Text, template: &Template) -> Text {
    let newline = template.syntax.newline_sequence.as_str();
    let present = (text.len() - text.trim_end_matches(newline).len()) / newline.len().max(1);
    let missing = template.final_newlines.saturating_sub(present);
    if missing == 0 {
        return text;
    }
    let longer = [text.as_str(), &newline.repeat(missing)].concat();
    let longer = if text.is_verbatim() { Text::verbatim(longer) } else { longer.into() };
    longer.trusted_if(text.is_trusted())
}
