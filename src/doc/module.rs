//! A module's page, which is the same for a native module and for one in Python.

use std::collections::BTreeMap;

use refit_module::{Definition, Param};
use refit_playbook::FREE_FORM;
use refit_python::{Ansible, Error};
use refit_value::{Value, map};
use serde::{Deserialize, Serialize};

use super::{default, wrap};

#[derive(Serialize, Deserialize)]
pub struct Page {
    /// The full name comes first.
    names: Vec<String>,
    #[serde(default)]
    native: bool,
    /// Paragraphs.
    description: Vec<String>,
    parameters: Vec<Parameter>,
    notes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Parameter {
    name: String,
    #[serde(rename = "type")]
    kind: String,
    required: bool,
    default: Option<Value>,
    aliases: Vec<String>,
    masked: bool,
    description: Vec<String>,
    /// The keys of a dict.
    parameters: Vec<Parameter>,
}

/// The modules that ansible-core can find.
#[derive(Default, Serialize, Deserialize)]
pub struct PythonModules {
    /// The user's own and Ansible's.
    pub python_modules: Vec<String>,
    pub collections: BTreeMap<String, Vec<String>>,
}

impl PythonModules {
    /// There are none without ansible-core.
    pub fn find(ansible: &Ansible) -> Result<Self, Error> {
        let mut found: Self = match ansible.request("doc.names", map! {}) {
            Err(Error::NotInstalled) => Self::default(),
            other => other?,
        };
        let is_native = |name: &str| name.contains('.') && refit_module::find(name).is_some();
        found.python_modules.retain(|name| !is_native(name));
        Ok(found)
    }
}

impl Page {
    pub fn of_native(module: &Definition) -> Self {
        let signature = (module.signature)();
        let lacked: Vec<_> = signature.lacked.iter().map(|(name, _)| *name).collect();
        let left = format!("Left to Ansible's own module: {}.", lacked.join(", "));
        let notes = [
            (signature.is_open, "It takes parameters of any other name too."),
            (!module.supports_check, "Check mode skips it."),
            (!lacked.is_empty(), left.as_str()),
        ];
        Self {
            names: module.names.iter().map(|name| (*name).to_owned()).collect(),
            native: true,
            description: vec![signature.doc.to_owned()],
            parameters: signature.params.iter().map(Parameter::of_native).collect(),
            notes: notes
                .iter()
                .filter(|(applies, _)| *applies)
                .map(|(_, note)| (*note).to_owned())
                .collect(),
        }
    }

    /// `None` if ansible-core has no module or action plugin of that name.
    pub fn of_python(name: &str, ansible: &Ansible) -> Result<Option<Self>, Error> {
        let page: Option<Self> = ansible.request("doc.page", map! { "name" => name })?;
        // A redirect may lead to a module that refit runs itself.
        let full_name =
            page.as_ref().and_then(|page| page.names.first()).filter(|it| it.contains('.'));
        Ok(full_name.and_then(|name| refit_module::find(name)).map(Self::of_native).or(page))
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!("module {}", self.names.join(", "))];
        lines.extend(self.description.iter().map(|text| wrap(text, 2)));
        self.parameters.iter().for_each(|parameter| parameter.describe(2, &mut lines));
        lines.extend(self.notes.iter().map(|note| format!("\n{}", wrap(note, 2))));
        lines
    }
}

impl Parameter {
    fn of_native(param: &Param) -> Self {
        Self {
            name: if param.name == FREE_FORM { "free form" } else { param.name }.to_owned(),
            kind: param.kind.to_string(),
            required: param.required,
            default: param.default.clone(),
            aliases: param.aliases.iter().map(|alias| (*alias).to_owned()).collect(),
            masked: param.secret,
            description: vec![param.doc.to_owned()],
            parameters: Vec::new(),
        }
    }

    fn describe(&self, indent: usize, lines: &mut Vec<String>) {
        let mut traits = vec![self.kind.clone()];
        traits.extend(self.required.then(|| "required".into()));
        traits.extend(self.default.as_ref().map(default));
        traits.extend(
            (!self.aliases.is_empty()).then(|| format!("also {}", self.aliases.join(", "))),
        );
        traits.extend(self.masked.then(|| "masked".into()));
        lines.push(format!("\n{:indent$}{} ({})", "", self.name, traits.join("; ")));
        lines.extend(self.description.iter().map(|text| wrap(text, indent + 4)));
        self.parameters.iter().for_each(|inner| inner.describe(indent + 4, lines));
    }
}
