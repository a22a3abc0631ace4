use refit_module::{
    Choice, Context, Detaching, Module, ModuleResult, ParamRole, Params, Traits, lacked_unless,
};
use refit_template::{FileOptions, Syntax, file_variables};
use refit_value::Map;
use refit_value::encoding::Encoding;

use super::copy::{Destination, Source, local_mode};
use super::shared::{Content, Mode, encode};

/// Renders a Jinja template into a file on the node.
#[derive(Params)]
pub struct Template {
    /// The template, sought under `templates/`.
    src: String,
    /// The line ends to write.
    #[param(default = "\\n")]
    newline_sequence: Newline,
    /// The encoding to write.
    #[param(default = "utf-8")]
    output_encoding: Encoding,
    /// Drop the line end after a statement.
    #[param(default = true)]
    trim_blocks: bool,
    /// Drop the indentation before a statement.
    lstrip_blocks: bool,
    /// What opens a statement.
    #[param(default = "{%")]
    block_start_string: String,
    /// What closes a statement.
    #[param(default = "%}")]
    block_end_string: String,
    /// What opens an expression.
    #[param(default = "{{")]
    variable_start_string: String,
    /// What closes an expression.
    #[param(default = "}}")]
    variable_end_string: String,
    /// What opens a comment.
    #[param(default = "{#")]
    comment_start_string: String,
    /// What closes a comment.
    #[param(default = "#}")]
    comment_end_string: String,
    #[param(flatten)]
    destination: Destination,
}

#[derive(Choice)]
enum Newline {
    #[param(name = "\\n", alias = "\n")]
    Feed,
    #[param(name = "\\r", alias = "\r")]
    Return,
    #[param(name = "\\r\\n", alias = "\r\n")]
    Both,
}

refit_module::register!(Template);

impl Module for Template {
    const NAMES: &[&str] = &["ansible.builtin.template"];
    const DETACHING: Detaching = Detaching::Refused;
    const TRAITS: Traits = Traits {
        params: &[(
            "src",
            ParamRole::TemplateFile {
                delimiters: &[
                    "block_start_string",
                    "variable_start_string",
                    "comment_start_string",
                ],
            },
        )],
        copies_modes: Mode::is_preserved,
        ..Traits::DEFAULT
    };

    fn lacks(arguments: &Map) -> Option<String> {
        lacked_unless::<Encoding>(arguments, "output_encoding")
    }

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let path = cx.templar.find_file("templates", &self.src)?;
        let syntax = Syntax {
            block_start_string: self.block_start_string,
            block_end_string: self.block_end_string,
            variable_start_string: self.variable_start_string,
            variable_end_string: self.variable_end_string,
            comment_start_string: self.comment_start_string,
            comment_end_string: self.comment_end_string,
            newline_sequence: match self.newline_sequence {
                Newline::Feed => "\n",
                Newline::Return => "\r",
                Newline::Both => "\r\n",
            }
            .into(),
            trim_blocks: self.trim_blocks,
            lstrip_blocks: self.lstrip_blocks,
            ..Syntax::default()
        };
        let managed = cx.variable("ansible_managed")?.is_none();
        let managed = managed.then_some(cx.config.ansible_managed.as_str());
        let variables = file_variables(&self.src, &path, managed)
            .with("template_destpath", &self.destination.dest);
        let text = cx.templar.render_file(&path, &FileOptions { syntax, variables })?;
        let content = Content::Bytes(encode(&text, self.output_encoding)?);
        let (name, mode) = (path.to_string_lossy(), local_mode(&path));
        self.destination.deliver(cx, &Source::local(content, Some(&name), mode))
    }
}
