//! What a task changed about a file, in the shapes that Ansible gives a result's `diff`.

use refit_value::map;
use refit_value::{Map, Value};

#[derive(Default)]
pub struct Changes {
    before: Map,
    after: Map,
    /// The old and new content of a file that was installed. It is filled only in diff mode.
    pub content: Map,
}

impl Changes {
    pub fn add(&mut self, property: &str, before: Value, after: Value) {
        self.before.set(property, before);
        self.after.set(property, after);
    }

    /// For what the console does not show, since it is no change to the node.
    pub fn add_if_different(&mut self, property: &str, before: &str, after: &str) {
        if before != after {
            self.add(property, before.into(), after.into());
        }
    }

    pub fn append(&mut self, other: Self) {
        self.before.extend(other.before);
        self.after.extend(other.after);
    }

    /// Says something about the old state that has no counterpart in the new.
    pub fn add_before(&mut self, property: &str, before: impl Into<Value>) {
        self.before.set(property, before);
    }

    pub fn is_empty(&self) -> bool {
        self.after.is_empty()
    }

    /// As the `file` module has them.
    pub fn of_path(&self, path: &str) -> Map {
        let [before, after] = [&self.before, &self.after].map(|it| it.clone().with("path", path));
        map! { "before" => before, "after" => after }
    }

    /// As the modules that edit lines have them, after the content.
    pub fn of_attributes(&self, path: &str) -> Map {
        let headers = headers(&format!("{path} (file attributes)"));
        if self.is_empty() {
            return headers;
        }
        headers.with("before", self.before.clone()).with("after", self.after.clone())
    }
}

pub fn text_diff(subject: &str, before: &str, after: &str) -> Map {
    headers(subject).with("before", before).with("after", after)
}

fn headers(subject: &str) -> Map {
    map! { "before_header" => subject, "after_header" => subject }
}
