//! `ansible-playbook --syntax-check`, from whose first error ansible-lint takes a rule, a file and
//! a line.

use refit_playbook::{Loaded, PlaybookEntry};
use refit_python::Release;
use refit_value::source::{Diagnostic, Mistake, Position, Problem};
use refit_value::yaml::{self, Kind, Node};

use crate::launch::{Launch, Refusal};
use crate::plain;

const TASK_LISTS: [&str; 7] =
    ["pre_tasks", "tasks", "post_tasks", "handlers", "block", "rescue", "always"];

pub fn accept(
    launch: &Launch,
    mut loaded: Loaded<Vec<PlaybookEntry>>,
) -> Result<Vec<PlaybookEntry>, Refusal> {
    // What only refit lacks is no mistake in the playbook.
    let lacks = loaded.findings.iter_mut().filter(|it| it.problem == Problem::Unsupported);
    lacks.for_each(|it| it.problem = Problem::Warning);
    launch.accept(loaded).map_err(|Refusal(mut errors)| {
        if let Some(first) = errors.first_mut() {
            restate(first, launch);
        }
        Refusal(errors)
    })
}

/// Adds the phrases that ansible-lint looks for. refit's exact position and its help still follow.
fn restate(error: &mut Diagnostic, launch: &Launch) {
    let Some(position) = &error.position else { return };
    let phrase = match error.mistake {
        Some(Mistake::EmptyPlaybook) => "Empty playbook, nothing to do: ",
        Some(Mistake::MalformedTasks) => {
            "A malformed block was encountered while loading a block: "
        }
        Some(Mistake::NoFileNamed) => "No file specified for the include: ",
        Some(Mistake::AbsentImport) => "Unable to retrieve file contents\n",
        None => "",
    };
    let mut title = error.message.replace('\n', " ");
    title.insert_str(0, phrase);
    let origin = origin(error, position).unwrap_or_else(|| position.clone());
    let (file, line, column) = (origin.path().display(), origin.line, origin.column);
    // For this mistake, ansible-lint takes the file from the line before.
    let is_imported =
        error.mistake == Some(Mistake::MalformedTasks) && !error.included_from.is_empty();
    let import = if is_imported { format!("statically imported: {file}\n") } else { String::new() };
    // ansible-lint knows only the form of the ansible-core that it imports.
    error.message = if Release::installed().is_some_and(|it| it.is_before(19)) {
        let place = format!("The error appears to be in '{file}': line {line}, column {column}");
        format!("the syntax check failed\n{import}ERROR! {title}\n\n{place}")
    } else {
        import.lines().for_each(|line| plain::note(&launch.mask(line)));
        format!("{title}\nOrigin: {origin}")
    };
}

/// Ansible gives the start of the task where refit points at a word in it, and the name of a role
/// that is missing where refit points at the task.
fn origin(error: &Diagnostic, position: &Position) -> Option<Position> {
    let root = yaml::load_untyped(&position.source).ok()?;
    let mut entry = item_at(&root, position)?;
    while let Some((key, value)) = field_at(entry, position)
        && TASK_LISTS.contains(&key.as_str())
    {
        let Some(item) = item_at(value, position) else { return Some(entry.position.clone()) };
        entry = item;
    }
    if error.problem == Problem::Missing {
        let arguments = fields(entry).find(|(key, _)| key.ends_with("import_role"))?.1;
        return Some(fields(arguments).find(|(key, _)| key == "name")?.1.position.clone());
    }
    let is_task =
        !fields(entry).any(|(key, _)| key == "hosts" || TASK_LISTS.contains(&key.as_str()));
    let is_in_variables = field_at(entry, position).is_some_and(|(key, _)| key == "vars");
    (is_task && !is_in_variables).then(|| entry.position.clone())
}

fn item_at<'a>(list: &'a Node, position: &Position) -> Option<&'a Node> {
    let Kind::List(items) = &list.kind else { return None };
    items.iter().rfind(|item| starts_by(item, position))
}

fn field_at<'a>(entry: &'a Node, position: &Position) -> Option<(String, &'a Node)> {
    let Kind::Map(entries) = &entry.kind else { return None };
    let (key, value) = entries.iter().rfind(|(key, _)| starts_by(key, position))?;
    Some((key.to_value().to_string(), value))
}

fn fields(entry: &Node) -> impl Iterator<Item = (String, &Node)> {
    let entries = if let Kind::Map(entries) = &entry.kind { &entries[..] } else { &[] };
    entries.iter().map(|(key, value)| (key.to_value().to_string(), value))
}

fn starts_by(node: &Node, position: &Position) -> bool {
    (node.position.line, node.position.column) <= (position.line, position.column)
}
