//! What a template file is told about itself, `ansible_managed` included.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::LazyLock;

use chrono::{DateTime, Local};
use refit_config::account_name;
use refit_value::map;
use refit_value::{Map, Time, Value};
use regex::{Captures, Regex};

use super::python::time::strftime;

/// `managed` is the setting `ansible_managed`, unless a variable of that name takes its place.
pub fn file_variables(written: &str, path: &Path, managed: Option<&str>) -> Map {
    let metadata = path.metadata().ok();
    let modified = metadata.as_ref().and_then(|it| it.modified().ok());
    let modified = Time::Naive(modified.map_or_else(Local::now, DateTime::from).naive_local());
    let owner = metadata.map(|it| account_name(it.uid()).map_or(it.uid().into(), Value::from));
    let mut variables = map! {
        "template_path" => written,
        "template_fullpath" => std::path::absolute(path).ok(),
        "template_host" => rustix::system::uname().nodename().to_string_lossy().as_ref(),
        "template_uid" => owner,
        "template_mtime" => Value::Time(modified),
        "template_run_date" => Value::Time(Time::Naive(Local::now().naive_local())),
    };
    if let Some(managed) = managed {
        let text = with_fields_as_variables(&strftime(modified, managed));
        variables.set("ansible_managed", Value::written(text, None));
    }
    variables
}

/// Python's `format`, with the fields as Jinja, so that a file's name is never evaluated.
fn with_fields_as_variables(text: &str) -> String {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\{\{|\}\}|\{(file|host|uid)\}").expect("the pattern is a constant")
    });
    let field = |found: &Captures| match found.get(1).map(|name| name.as_str()) {
        None => found[0][1..].to_owned(),
        Some("file") => "{{ template_path }}".to_owned(),
        Some(name) => format!("{{{{ template_{name} }}}}"),
    };
    FIELD.replace_all(text, field).into_owned()
}
