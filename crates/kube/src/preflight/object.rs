//! A Kubernetes object of any kind, as a tree whose parts know where they were written.

use std::borrow::Cow;

use refit_value::source::Position;
use refit_value::yaml::{Kind, Node};

/// Looking into a tree whose shape nobody has checked. What is not there is empty.
pub(super) trait Tree {
    fn fields(&self) -> &[(Node, Node)];

    fn elements(&self) -> &[Node];

    fn scalar_text(&self) -> Option<Cow<'_, str>>;

    /// A null is as good as absent, as it is to the API server.
    fn below(&self, keys: &[&str]) -> Option<&Node>;

    fn text_below(&self, keys: &[&str]) -> Option<Cow<'_, str>> {
        self.below(keys)?.scalar_text()
    }

    fn elements_below(&self, keys: &[&str]) -> &[Node] {
        self.below(keys).map_or(&[], Tree::elements)
    }
}

impl Tree for Node {
    fn fields(&self) -> &[(Node, Node)] {
        if let Kind::Map(fields) = &self.kind { fields } else { &[] }
    }

    fn elements(&self) -> &[Node] {
        if let Kind::List(elements) = &self.kind { elements } else { &[] }
    }

    fn scalar_text(&self) -> Option<Cow<'_, str>> {
        let Kind::Scalar(value) = &self.kind else { return None };
        Some(value.as_str().map_or_else(|| value.json_key().into(), Cow::from))
    }

    fn below(&self, keys: &[&str]) -> Option<&Node> {
        let found = keys.iter().try_fold(self, |node, key| {
            let mut fields = node.fields().iter();
            fields.find(|(name, _)| name.scalar_text().as_deref() == Some(*key)).map(|(_, it)| it)
        });
        found.filter(|node| !node.is_null())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// Its apiVersion is the one that its author chose.
    Saved,
    /// Its apiVersion is merely the one that it was asked for in.
    Cluster { is_drained: bool },
}

pub(super) struct Object<'a> {
    pub tree: &'a Node,
    pub api_version: String,
    pub kind: String,
    pub origin: Origin,
}

impl<'a> Object<'a> {
    pub fn saved(tree: &'a Node) -> Option<Self> {
        let text = |key| Some(tree.text_below(&[key])?.trim().to_owned());
        let (api_version, kind) = (text("apiVersion")?, text("kind")?);
        Some(Self { tree, api_version, kind, origin: Origin::Saved })
    }

    pub fn namespace(&self) -> Cow<'a, str> {
        self.tree.text_below(&["metadata", "namespace"]).unwrap_or_default()
    }

    pub fn name(&self) -> Cow<'a, str> {
        let named = |key| self.tree.text_below(&["metadata", key]);
        named("name").or_else(|| named("generateName")).unwrap_or_default()
    }

    /// `Deployment shop/web`
    pub fn title(&self) -> String {
        match (&*self.namespace(), &*self.name()) {
            (_, "") => self.kind.clone(),
            ("", name) => format!("{} {name}", self.kind),
            (namespace, name) => format!("{} {namespace}/{name}", self.kind),
        }
    }

    pub fn position(&self) -> &'a Position {
        &self.tree.below(&["apiVersion"]).unwrap_or(self.tree).position
    }

    /// The spec of the pods that it makes, and the way there.
    pub fn pod_spec(&self) -> Option<(&'a Node, &'static [&'static str])> {
        let keys: &'static [&'static str] = match self.kind.as_str() {
            "Pod" => &["spec"],
            "PodTemplate" => &["template", "spec"],
            "CronJob" => &["spec", "jobTemplate", "spec", "template", "spec"],
            _ => &["spec", "template", "spec"],
        };
        Some((self.tree.below(keys)?, keys))
    }
}

/// Empty for the core group.
pub(super) fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

pub(super) fn is_api_version(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let (group, version) = text.split_once('/').unwrap_or(("", text));
    group.chars().all(|c| is_plain(c) || ".-".contains(c))
        && version.starts_with('v')
        && version.chars().all(is_plain)
}

pub(super) fn is_kind(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_uppercase())
        && text.chars().all(|c| c.is_ascii_alphanumeric())
}
