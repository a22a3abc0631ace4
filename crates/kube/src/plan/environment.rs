//! The arguments and the environment that the kubelet would give a Plan's container.

use indexmap::IndexMap;

use super::spec::{Container, Origin};
use super::store::{Source, StoreKind};
use super::{Resolved, labels};
use crate::KubeError;

/// One try of a Plan on one node, which stands in for the controller's pod.
#[derive(Default)]
pub struct Identity<'a> {
    pub node: &'a str,
    pub attempt: &'a str,
}

pub struct Process {
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub variables: IndexMap<String, Variable>,
}

#[derive(Clone)]
pub struct Variable {
    pub value: String,
    pub is_secret: bool,
}

impl Resolved {
    pub fn process(&self, container: &Container, pod: &Identity<'_>) -> Result<Process, KubeError> {
        let variables = self.variables(container, pod)?;
        let refuse = |cause: String| Err(self.plan.refusal(&container.position, cause));
        for (name, Variable { value, is_secret }) in &variables {
            // ctr reads a secret variable from a file of lines, or else from its command line.
            if *is_secret && !container.runs_on_node() && value.contains(['\n', '\r']) {
                return refuse(format!(
                    "the variable {name} holds a line break from a Secret, which cannot be handed \
                     to a container unseen; mount the Secret with `secrets` instead"
                ));
            }
        }
        let mut words = Vec::new();
        for word in container.command.iter().chain(&container.args) {
            match expand(word, &variables) {
                Variable { value, is_secret: false } => words.push(value),
                Variable { is_secret: true, .. } => {
                    return refuse(format!(
                        "`{word}` would put a Secret's value on a command line, where every \
                         account can read it; let the command read the variable itself"
                    ));
                }
            }
        }
        let args = words.split_off(container.command.len());
        Ok(Process { command: words, args, variables })
    }

    fn variables(
        &self,
        container: &Container,
        pod: &Identity<'_>,
    ) -> Result<IndexMap<String, Variable>, KubeError> {
        let mut variables = IndexMap::new();
        for (source, prefix) in &container.imports {
            for (key, bytes) in self.store(source).iter().flat_map(|store| &store.data) {
                variables.insert(format!("{prefix}{key}"), self.variable(source, key, bytes)?);
            }
        }
        let own = |name, origin| (format!("SYSTEM_UPGRADE_{name}"), origin);
        let first = [
            own("NODE_NAME", Origin::NodeName),
            own("POD_NAME", Origin::PodName),
            own("POD_UID", Origin::PodUid),
        ];
        let last = [
            own("PLAN_NAME", Origin::Text(self.plan.name.clone())),
            own("PLAN_LATEST_HASH", Origin::Text(self.hash.clone())),
            own("PLAN_LATEST_VERSION", Origin::Text(self.version.clone())),
        ];
        for (name, origin) in first.iter().chain(&container.variables).chain(&last) {
            let variable = match origin {
                Origin::Text(text) => expand(text, &variables),
                Origin::Key(source, key) => match self.key(source, key)? {
                    Some(variable) => variable,
                    None => continue,
                },
                Origin::NodeName => Variable::plain(pod.node),
                Origin::PodName => {
                    Variable::plain(&format!("apply-{}-on-{}", self.plan.name, pod.node))
                }
                Origin::PodUid => Variable::plain(pod.attempt),
                Origin::Namespace => Variable::plain(self.plan.namespace()),
                Origin::ServiceAccount => Variable::plain(&self.plan.service_account),
            };
            variables.insert(name.clone(), variable);
        }
        Ok(variables)
    }

    fn key(&self, source: &Source, key: &str) -> Result<Option<Variable>, KubeError> {
        match self.store(source).and_then(|store| store.data.get(key)) {
            Some(bytes) => self.variable(source, key, bytes).map(Some),
            None if source.is_optional => Ok(None),
            None => Err(self.plan.refusal(&source.position, format!("{source} has no key {key}"))),
        }
    }

    fn variable(&self, source: &Source, key: &str, bytes: &[u8]) -> Result<Variable, KubeError> {
        let text =
            str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or_else(|| {
                let cause =
                    format!("the key {key} of {source} is not text, so no variable can hold it");
                self.plan.refusal(&source.position, cause)
            })?;
        Ok(Variable { value: text.to_owned(), is_secret: source.kind == StoreKind::Secret })
    }
}

impl Variable {
    fn plain(value: &str) -> Self {
        Self { value: value.to_owned(), is_secret: false }
    }
}

/// Text that takes in a secret is one.
fn expand(text: &str, known: &IndexMap<String, Variable>) -> Variable {
    let mut is_secret = false;
    let value = labels::expand(text, |name| {
        let variable = known.get(name)?;
        is_secret |= variable.is_secret;
        Some(variable.value.clone())
    });
    Variable { value, is_secret }
}
