//! The way to fields of an object: `$pod.containers|initContainers.*.image`.

use std::str::FromStr;

use refit_value::source::Position;
use refit_value::yaml::Node;

use crate::preflight::object::{Object, Tree};

pub struct FieldPath {
    pub written: String,
    root: Root,
    steps: Vec<Step>,
}

enum Root {
    Object,
    /// `$pod`: the spec of the pods that the object makes.
    Pod,
    /// `$here`: the map that holds what the rule's `field` found.
    Here,
}

enum Step {
    /// `a|b`, or `"a.b"`.
    Named(Vec<String>),
    /// `*`: each element or value.
    Each,
    /// `**`: any number of levels.
    Deep,
    /// `~`: each key.
    Keys,
}

#[derive(Clone)]
pub struct Found<'a> {
    pub node: &'a Node,
    pub holder: &'a Node,
    /// Of its key, if it has one.
    pub position: &'a Position,
    /// Such as `spec.volumes[2].cinder`.
    pub trail: String,
}

impl<'a> Found<'a> {
    pub fn whole(object: &Object<'a>) -> Self {
        let node = object.tree;
        Self { node, holder: node, position: object.position(), trail: String::new() }
    }

    fn inner(&self, node: &'a Node, position: &'a Position, step: &str) -> Self {
        let trail = format!("{}{step}", self.trail).trim_start_matches('.').to_owned();
        Self { node, holder: self.node, position, trail }
    }

    fn values(&self, wanted: impl Fn(&str) -> bool) -> Vec<Self> {
        (self.node.fields().iter())
            .filter_map(|(key, value)| {
                let name = key.scalar_text().filter(|name| wanted(name) && !value.is_null())?;
                Some(self.inner(value, &key.position, &format!(".{name}")))
            })
            .collect()
    }

    fn step(&self, step: &Step) -> Vec<Self> {
        match step {
            Step::Named(names) => self.values(|name| names.iter().any(|wanted| wanted == name)),
            Step::Each => (self.node.elements().iter().enumerate())
                .map(|(index, node)| self.inner(node, &node.position, &format!("[{index}]")))
                .chain(self.values(|_| true))
                .collect(),
            Step::Deep => {
                let deeper = self.step(&Step::Each).into_iter().flat_map(|found| found.step(step));
                std::iter::once(self.clone()).chain(deeper).collect()
            }
            Step::Keys => (self.node.fields().iter())
                .map(|(key, _)| self.inner(key, &key.position, ""))
                .collect(),
        }
    }
}

impl FieldPath {
    pub fn find<'a>(&self, object: &Object<'a>, here: &'a Node) -> Vec<Found<'a>> {
        let whole = Found::whole(object);
        let start = match self.root {
            Root::Object => Some(whole),
            Root::Here => Some(Found { node: here, ..whole }),
            Root::Pod => {
                object.pod_spec().map(|(node, keys)| Found { node, trail: keys.join("."), ..whole })
            }
        };
        self.steps.iter().fold(start.into_iter().collect(), |found: Vec<Found<'a>>, step| {
            found.iter().flat_map(|found| found.step(step)).collect()
        })
    }
}

impl FromStr for FieldPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (root, mut rest) = match text.split_once('.') {
            Some(("$pod", rest)) => (Root::Pod, rest),
            Some(("$here", rest)) => (Root::Here, rest),
            _ => (Root::Object, text),
        };
        let mut steps = Vec::new();
        loop {
            let (step, after) = first_step(rest).ok_or_else(|| {
                format!("`{text}` is not a path, such as spec.rules.*.host or $pod.volumes.*.nfs")
            })?;
            steps.push(step);
            match after.strip_prefix('.') {
                Some(more) => rest = more,
                None => return Ok(Self { written: text.to_owned(), root, steps }),
            }
        }
    }
}

/// What follows the step is empty, or begins with a dot.
fn first_step(text: &str) -> Option<(Step, &str)> {
    if let Some(quoted) = text.strip_prefix('"') {
        let (name, after) = quoted.split_once('"')?;
        let ends_well = after.is_empty() || after.starts_with('.');
        return ends_well.then(|| (Step::Named(vec![name.to_owned()]), after));
    }
    let (word, after) = text.split_at(text.find('.').unwrap_or(text.len()));
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
    };
    let step = match word {
        "*" => Step::Each,
        "**" => Step::Deep,
        "~" => Step::Keys,
        _ if word.split('|').all(is_name) => Step::Named(word.split('|').map(Into::into).collect()),
        _ => return None,
    };
    Some((step, after))
}
