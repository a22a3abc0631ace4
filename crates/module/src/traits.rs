//! What a module declares about itself, so that the engine does not have to know it by name.

use refit_value::Map;

#[derive(Clone, Copy, Debug)]
pub struct Traits {
    pub work: Work,
    /// It runs on one host for all the hosts of the task, as if the task had `run_once`.
    pub runs_once: bool,
    /// Its purpose is to gather facts. The task's `environment` may then use facts that do not
    /// exist yet, and `-v` does not print the result.
    pub gathers_facts: bool,
    /// Failing is all that it does. At the end of a `rescue` it passes the block's failure on, so a
    /// resumed run retries the task that failed in the block.
    pub only_fails: bool,
    /// A bundled playbook that uses it is shown as a board, with a row for each host.
    pub opens_board: bool,
    /// Its arguments are rendered like variables: text that looks like a list or dict becomes one.
    pub takes_variables: bool,
    /// Each of its arguments becomes a variable of the task's host.
    pub sets_variables: bool,
    /// Whether, with these arguments, it gives files the modes of its sources on the jump host.
    pub copies_modes: fn(&Map) -> bool,
    /// The parameters that are more than a value to render.
    pub params: &'static [(&'static str, ParamRole)],
    pub unsliceable: Option<Unsliceable>,
}

/// Where a module does its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// It may wait for a node or the network, or change them.
    OnHost,
    /// It writes files on the jump host, whichever host the task is for. Other tasks may read them.
    OnJumpHost,
    /// It waits for the user or the clock. A resumed run keeps the answer.
    Waiting,
    /// It only computes from variables and files. It needs no thread of its own, and a resumed run
    /// can safely evaluate it again.
    Computing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamRole {
    /// Expressions like those of `when`. The module gets them unrendered and evaluates them.
    Conditions,
    /// The module gets it unrendered, and `refit check` does not take it for templates.
    Unrendered,
    /// A file's content, which the result's `invocation` does not repeat.
    Content,
    /// The name of a template file. `refit check` compiles the file, unless the task sets one of
    /// the parameters that change Jinja's delimiters.
    TemplateFile { delimiters: &'static [&'static str] },
}

/// Why `--slice` refuses a module. The message reads "--slice cannot run `what`: `why`".
#[derive(Clone, Copy, Debug)]
pub struct Unsliceable {
    pub what: &'static str,
    pub why: &'static str,
}

/// What holds for every module whose name starts with `prefix`. Declared with `inventory::submit!`.
pub struct Collection {
    pub prefix: &'static str,
    pub unsliceable: Unsliceable,
}

inventory::collect!(Collection);

impl Traits {
    /// An ordinary module, which manages a node.
    pub const DEFAULT: Self = Self {
        work: Work::OnHost,
        runs_once: false,
        gathers_facts: false,
        only_fails: false,
        opens_board: false,
        takes_variables: false,
        sets_variables: false,
        copies_modes: |_| false,
        params: &[],
        unsliceable: None,
    };

    pub const COMPUTING: Self = Self { work: Work::Computing, ..Self::DEFAULT };

    /// A module that asks the user once for all hosts.
    pub const PROMPTING: Self = Self { work: Work::Waiting, runs_once: true, ..Self::DEFAULT };

    /// A module with which a long procedure over many hosts begins.
    pub const OPENING_BOARD: Self = Self { opens_board: true, ..Self::DEFAULT };

    pub fn only_computes(&self) -> bool {
        self.work == Work::Computing
    }

    pub fn role_of(&self, param: &str) -> Option<ParamRole> {
        self.params.iter().find(|(name, _)| *name == param).map(|(_, role)| *role)
    }

    /// Whether the engine renders the parameter before the module gets it.
    pub fn is_rendered(&self, param: &str) -> bool {
        !matches!(self.role_of(param), Some(ParamRole::Conditions | ParamRole::Unrendered))
    }
}
