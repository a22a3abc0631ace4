//! Limits on what one playbook or one include may expand to.

use std::cell::Cell;

use refit_value::source::{Diagnostic, Position};

use crate::Keywords;

/// How deep imports, includes and role dependencies may nest, and how deep blocks may.
const MAX_DEPTH: usize = 200;
/// About five times what DebOps's `site.yml` needs.
const MAX_IMPORTS: usize = 250_000;
const MAX_TASKS: usize = 1_000_000;

/// Loading goes on after other faults, but not after one of these: a file that imports itself twice
/// would be reported 2^200 times.
#[derive(Default)]
pub struct Budget {
    imports: Cell<usize>,
    tasks: Cell<usize>,
    is_spent: Cell<bool>,
}

impl Budget {
    pub fn is_spent(&self) -> bool {
        self.is_spent.get()
    }

    /// Enters an import, an include or a role.
    pub fn descend(&self, mut keywords: Keywords, at: &Position) -> Result<Keywords, Diagnostic> {
        self.imports.update(|count| count + 1);
        if keywords.included_from.len() >= MAX_DEPTH {
            let message = format!("imports, includes and roles nest more than {MAX_DEPTH} deep");
            return self.refuse(message, at);
        }
        if self.imports.get() > MAX_IMPORTS {
            return self.refuse(format!("imports and roles pass the limit of {MAX_IMPORTS}"), at);
        }
        keywords.included_from.push(at.clone());
        Ok(keywords)
    }

    pub fn enter_block(&self, keywords: Keywords, at: &Position) -> Result<Keywords, Diagnostic> {
        if keywords.blocks >= MAX_DEPTH {
            return self.refuse(format!("blocks nest more than {MAX_DEPTH} deep"), at);
        }
        Ok(Keywords { blocks: keywords.blocks + 1, ..keywords })
    }

    pub fn add_task(&self, at: &Position) -> Result<(), Diagnostic> {
        self.tasks.update(|count| count + 1);
        if self.tasks.get() > MAX_TASKS {
            return self.refuse(format!("the tasks pass the limit of {MAX_TASKS}"), at);
        }
        Ok(())
    }

    fn refuse<T>(&self, message: String, at: &Position) -> Result<T, Diagnostic> {
        self.is_spent.set(true);
        Err(Diagnostic::invalid(message).at(at).help("does a file include itself?"))
    }
}
