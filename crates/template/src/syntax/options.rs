//! Jinja's lexer settings, and the `#jinja2:` header that changes them.

use refit_value::{Value, literal};

/// Delimiters and whitespace rules, under Jinja's names. The default is Ansible's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Syntax {
    pub block_start_string: String,
    pub block_end_string: String,
    pub variable_start_string: String,
    pub variable_end_string: String,
    pub comment_start_string: String,
    pub comment_end_string: String,
    pub line_statement_prefix: String,
    pub line_comment_prefix: String,
    pub newline_sequence: String,
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub keep_trailing_newline: bool,
}

impl Default for Syntax {
    fn default() -> Self {
        Self {
            block_start_string: "{%".into(),
            block_end_string: "%}".into(),
            variable_start_string: "{{".into(),
            variable_end_string: "}}".into(),
            comment_start_string: "{#".into(),
            comment_end_string: "#}".into(),
            line_statement_prefix: String::new(),
            line_comment_prefix: String::new(),
            newline_sequence: "\n".into(),
            trim_blocks: true,
            lstrip_blocks: false,
            keep_trailing_newline: false,
        }
    }
}

impl Syntax {
    /// Applies the `key: value, ...` of a header.
    pub(super) fn apply_header(&mut self, header: &str) -> Result<(), String> {
        for pair in header.split(',').filter(|pair| !pair.trim().is_empty()) {
            let bad = |why| format!("{why}: '{pair}' in the #jinja2 header is not `key: value`");
            let (key, value) =
                pair.split_once(':').ok_or_else(|| bad("Missing key-value separator"))?;
            let (key, value) =
                (key.trim(), literal::parse(value.trim()).ok_or_else(|| bad("Invalid value"))?);
            if !self.set(key, &value) {
                return Err(format!("the #jinja2 header has no setting '{key}'"));
            }
        }
        Ok(())
    }

    /// Changes the setting that Jinja calls `key`, and says whether there is one.
    pub(crate) fn set(&mut self, key: &str, value: &Value) -> bool {
        let text = || if value.is_null() { String::new() } else { value.to_string() };
        match key {
            "block_start_string" => self.block_start_string = text(),
            "block_end_string" => self.block_end_string = text(),
            "variable_start_string" => self.variable_start_string = text(),
            "variable_end_string" => self.variable_end_string = text(),
            "comment_start_string" => self.comment_start_string = text(),
            "comment_end_string" => self.comment_end_string = text(),
            "line_statement_prefix" => self.line_statement_prefix = text(),
            "line_comment_prefix" => self.line_comment_prefix = text(),
            "newline_sequence" => self.newline_sequence = text(),
            "trim_blocks" => self.trim_blocks = value.is_truthy(),
            "lstrip_blocks" => self.lstrip_blocks = value.is_truthy(),
            "keep_trailing_newline" => self.keep_trailing_newline = value.is_truthy(),
            _ => return false,
        }
        true
    }
}
