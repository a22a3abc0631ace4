//! Finding objects by label, so that no selector is tried on all of them.

use std::collections::HashMap;

use crate::objects::Meta;
use crate::selector::LabelSelector;

pub struct Index<'a> {
    objects: Vec<&'a Meta>,
    /// By namespace, then by label.
    labelled: HashMap<&'a str, HashMap<&'a str, HashMap<&'a str, Vec<usize>>>>,
    all: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Index<'a> {
    pub fn new(objects: Vec<&'a Meta>) -> Self {
        let mut index = Self { objects, labelled: HashMap::new(), all: HashMap::new() };
        for (number, &object) in index.objects.iter().enumerate() {
            index.all.entry(&object.namespace).or_default().push(number);
            let labelled = index.labelled.entry(&object.namespace).or_default();
            for (key, value) in &object.labels {
                labelled.entry(key).or_default().entry(value).or_default().push(number);
            }
        }
        index
    }

    pub fn namespaces(&self) -> impl Iterator<Item = &'a str> {
        self.all.keys().copied()
    }

    /// The objects that have each value of the label.
    pub fn groups(&self, namespace: &str, key: &str) -> impl Iterator<Item = (&str, &[usize])> {
        let known = self.labelled.get(namespace).and_then(|labels| labels.get(key));
        known.into_iter().flatten().map(|(value, objects)| (*value, objects.as_slice()))
    }

    /// The objects that meet the rarest of the equalities; with none, the whole namespace.
    pub fn narrow<'k>(
        &self,
        namespace: &str,
        equalities: impl Iterator<Item = (&'k str, &'k [String])>,
    ) -> impl Iterator<Item = usize> {
        let lists = |(key, values): (&str, &[String])| -> Vec<&Vec<usize>> {
            let known = self.labelled.get(namespace).and_then(|labels| labels.get(key));
            values.iter().filter_map(|value| known?.get(value.as_str())).collect()
        };
        let rarest = (equalities.map(lists))
            .min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
        rarest
            .unwrap_or_else(|| Vec::from_iter(self.all.get(namespace)))
            .into_iter()
            .flatten()
            .copied()
    }

    pub fn select(&self, namespace: &str, selector: &LabelSelector) -> Vec<usize> {
        (self.narrow(namespace, selector.equalities()))
            .filter(|&number| selector.matches(&self.objects[number].labels))
            .collect()
    }
}
