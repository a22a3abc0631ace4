//! Finds filters, tests and lookups by name.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use refit_value::source::did_you_mean;
use refit_value::{Value, has_template_syntax};

use super::call::{Call, Function};
use super::error::Fault;
use super::object::Object;
use super::syntax::{self, Mode, Syntax};
use super::{Result, TemplateError, filters, lookups, predicates};

/// Functions by their short names.
pub type Table = &'static [(&'static str, Function)];

/// Tables, and the collections under whose names they also answer.
pub type Collection = (&'static [&'static str], &'static [Table]);

pub const BUILTIN: &[&str] = &["ansible.builtin", "ansible.legacy"];
pub const GENERAL: &[&str] = &["community.general"];
pub const NETWORK: &[&str] = &["ansible.utils", "ansible.netcommon"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plugin {
    Filter,
    Test,
    Lookup,
}

impl fmt::Display for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.word())
    }
}

type Index = HashMap<String, Function>;

fn index(collections: &[Collection]) -> Index {
    let mut index = Index::new();
    for (prefixes, tables) in collections {
        for &(name, function) in tables.iter().copied().flatten() {
            index.entry(name.to_owned()).or_insert(function);
            index.extend(prefixes.iter().map(|prefix| (format!("{prefix}.{name}"), function)));
        }
    }
    index
}

impl Plugin {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Filter => "filter",
            Self::Test => "test",
            Self::Lookup => "lookup",
        }
    }

    fn index(self) -> &'static Index {
        static FILTERS: LazyLock<Index> = LazyLock::new(|| index(filters::ALL));
        static TESTS: LazyLock<Index> = LazyLock::new(|| index(predicates::ALL));
        static LOOKUPS: LazyLock<Index> = LazyLock::new(|| index(lookups::ALL));
        match self {
            Self::Filter => &FILTERS,
            Self::Test => &TESTS,
            Self::Lookup => &LOOKUPS,
        }
    }

    pub fn has(self, name: &str) -> bool {
        self.index().contains_key(name)
    }

    /// Every call of a filter, test or lookup passes through here.
    pub fn call(self, name: &str, call: Call<'_>) -> Result<Object> {
        let cx = call.cx;
        let ansible = cx.services().ansible();
        let is_overridden = ansible.is_some_and(|ansible| ansible.overrides(self.word(), name));
        let result = match self.index().get(name) {
            Some(function) if !is_overridden => {
                let is_trusted = self == Self::Filter && call.is_trusted();
                function(call).map(|result| result.trusted_if(is_trusted))
            }
            _ => self.call_in_python(name, call),
        };
        cx.account(result.map_err(|error| error.within(self, name))?)
    }

    pub fn unknown(self, name: &str) -> TemplateError {
        let mut known: Vec<_> = self.index().keys().collect();
        known.sort();
        TemplateError::from(Fault::Unknown(self, name.to_owned())).help(did_you_mean(name, known))
    }
}

/// Where a template is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A YAML string.
    Text,
    /// A `when` or its like.
    Condition,
    File,
}

/// What a template uses that refit does not have.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Uses {
    pub filters: Vec<String>,
    pub tests: Vec<String>,
    pub lookups: Vec<String>,
    /// Whether it can call any lookup, one that refit has included.
    pub reaches_outside: bool,
}

/// Compiles a template without rendering it. An error in a file has its line within `source`.
pub fn check(source: &str, form: Form) -> Result<Uses> {
    let template = match form {
        Form::Text => syntax::compile(source, Mode::Inline)?,
        Form::Condition if source.trim().is_empty() => return Ok(Uses::default()),
        Form::Condition if has_template_syntax(source) => syntax::compile(source, Mode::Inline)
            .or_else(|error| syntax::compile(source, Mode::Condition).map_err(|_| error))?,
        Form::Condition => syntax::compile(source, Mode::Expression)?,
        Form::File => {
            let source = refit_value::source::Source::new("<template>", source);
            syntax::compile_file(&source, &Syntax::default())?
        }
    };
    let missing = |wanted: Plugin| {
        let used = template.references.plugins.iter();
        used.filter(|(plugin, name)| *plugin == wanted && !plugin.has(name))
            .map(|(_, name)| name.to_string())
            .collect()
    };
    Ok(Uses {
        reaches_outside: template.references.reaches_outside,
        filters: missing(Plugin::Filter),
        tests: missing(Plugin::Test),
        lookups: missing(Plugin::Lookup),
    })
}

pub fn has_lookup(name: &str) -> bool {
    Plugin::Lookup.has(name)
}

/// Whether a template anywhere inside names a lookup that only Python can have.
pub fn names_python_lookup(value: &Value) -> bool {
    match value {
        Value::Template(written) => {
            check(&written.text, Form::Text).is_ok_and(|uses| !uses.lookups.is_empty())
        }
        Value::List(items) => items.iter().any(names_python_lookup),
        Value::Map(map) => map.values().any(names_python_lookup),
        _ => false,
    }
}
