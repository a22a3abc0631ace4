//! A use of a role becomes its dependencies' tasks, then its own.

use std::sync::Arc;

use refit_value::source::{Diagnostic, Position};
use refit_value::yaml::{Kind, Node};
use refit_value::{Map, Value};

use super::Loader;
use super::fields::Fields;
use super::locate::owning_collection;
use super::role_files::RoleFiles;
use crate::role::HandedDown;
use crate::{Item, Keywords, Role, Task};

/// A role as `roles`, `dependencies`, `import_role` or `include_role` asks for it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RoleRequest {
    pub name: String,
    pub tasks_from: Option<String>,
    pub handlers_from: Option<String>,
    pub defaults_from: Option<String>,
    pub vars_from: Option<String>,
    /// Overrides the role's own setting.
    pub allow_duplicates: Option<bool>,
    pub is_public: bool,
    pub skip_validation: bool,
    pub params: Map,
    pub vars: Arc<Map>,
    /// The entry's own `when` and `tags`, which tell two uses apart.
    pub distinction: Vec<Value>,
}

impl RoleRequest {
    pub(super) const ARGUMENTS: [&str; 9] = [
        "name",
        "tasks_from",
        "handlers_from",
        "defaults_from",
        "vars_from",
        "allow_duplicates",
        "public",
        "rolespec_validate",
        "apply",
    ];

    /// Reads the rendered arguments of `import_role` or `include_role`.
    pub fn from_arguments(arguments: &Map, public_by_default: bool) -> Result<Self, Diagnostic> {
        let text =
            |name: &str| arguments.get(name).filter(|value| !value.is_null()).map(Value::to_string);
        let flag = |name: &str, default| match arguments.get(name) {
            None => Ok(default),
            Some(value) => value
                .to_bool()
                .ok_or_else(|| Diagnostic::syntax(format!("`{name}` must be a boolean"))),
        };
        Ok(Self {
            name: text("name").unwrap_or_default(),
            tasks_from: text("tasks_from"),
            handlers_from: text("handlers_from"),
            defaults_from: text("defaults_from"),
            vars_from: text("vars_from"),
            allow_duplicates: Some(flag("allow_duplicates", true)?),
            is_public: flag("public", public_by_default)?,
            skip_validation: !flag("rolespec_validate", true)?,
            ..Self::default()
        })
    }

    fn identity(&self, files: &RoleFiles) -> Value {
        let entry_points =
            [&self.tasks_from, &self.handlers_from, &self.defaults_from, &self.vars_from];
        let parts: [Value; 6] = [
            files.folder.path.as_path().into(),
            entry_points.into_iter().cloned().collect(),
            self.allow_duplicates.is_some().into(),
            self.params.clone().into(),
            Value::Map(Arc::clone(&self.vars)),
            self.distinction.clone().into(),
        ];
        parts.into_iter().collect()
    }
}

/// A role whose files and dependencies are read, but whose tasks are not loaded yet.
struct RoleTree {
    request: RoleRequest,
    files: RoleFiles,
    keywords: Keywords,
    position: Position,
    dependencies: Vec<RoleTree>,
}

impl RoleTree {
    /// One kind of variables of this role, over those of its dependencies.
    fn exported(&self, own: fn(&RoleFiles) -> &Map) -> Map {
        let mut all = self.of_dependencies(own);
        all.update(own(&self.files));
        all
    }

    fn of_dependencies(&self, own: fn(&RoleFiles) -> &Map) -> Map {
        let mut all = Map::new();
        for dependency in &self.dependencies {
            all.update(&dependency.exported(own));
        }
        all
    }

    fn dependency_names(&self) -> Vec<String> {
        let names =
            |tree: &Self| [tree.dependency_names(), vec![tree.request.name.clone()]].concat();
        self.dependencies.iter().flat_map(names).collect()
    }

    fn instantiate(&self, parent: Option<&Arc<Role>>) -> Role {
        let RoleFiles { defaults, vars, .. } = &self.files;
        let RoleRequest { vars: given_vars, params, .. } = &self.request;
        let inherited = parent.map(|parent| parent.handed_down.clone()).unwrap_or_default();
        let handed_down = HandedDown {
            defaults: overlay(&inherited.defaults, &[defaults]),
            vars: overlay(&inherited.vars, &[given_vars, vars]),
        };
        let seen_defaults = if self.dependencies.is_empty() {
            Arc::clone(&handed_down.defaults)
        } else {
            overlay(&self.of_dependencies(|files| &files.defaults).into(), &[&handed_down.defaults])
        };
        let exported_vars = self.exported(|files| &files.vars);
        Role {
            name: self.files.folder.name.clone(),
            collection: self.files.folder.collection.clone(),
            path: self.files.folder.path.clone(),
            parent: parent.cloned(),
            is_dependency: false,
            identity: self.request.identity(&self.files),
            allow_duplicates: self.request.allow_duplicates.unwrap_or(self.files.allow_duplicates),
            is_public: self.request.is_public,
            defaults: seen_defaults,
            vars: overlay(&inherited.vars, &[&exported_vars, given_vars]),
            params: overlay(
                &parent.map(|it| Arc::clone(&it.params)).unwrap_or_default(),
                &[params],
            ),
            exported_defaults: self.exported(|files| &files.defaults),
            exported_vars,
            handed_down,
            dependencies: self.dependency_names(),
        }
    }
}

/// Copies `base` only if a layer changes it.
fn overlay(base: &Arc<Map>, layers: &[&Map]) -> Arc<Map> {
    let mut all = Arc::clone(base);
    for (name, value) in layers.iter().flat_map(|map| map.iter()) {
        if !all.get(name).is_some_and(|it| it.is_identical(value)) {
            Arc::make_mut(&mut all).set(name, value);
        }
    }
    all
}

impl Loader<'_> {
    /// Reads an entry of `roles` or `dependencies`. Keys that are no keywords are parameters.
    pub(super) fn role_entry(
        &self,
        node: &Node,
        outer: &Keywords,
    ) -> Result<(RoleRequest, Keywords), Diagnostic> {
        let mut request = RoleRequest::default();
        let (name, keywords) = if let Kind::Scalar(name) = &node.kind {
            (name.clone(), outer.clone())
        } else {
            let mut fields = Fields::of(node, "a role entry")?;
            let (role, name) = (fields.value("role"), fields.value("name"));
            let unnamed = || Diagnostic::syntax("a role entry needs a `role`").at(&node.position);
            let keywords = fields.keywords(outer)?;
            request.vars = fields.vars()?;
            request.params = fields
                .remaining()
                .iter()
                .map(|field| (&field.name, field.value.to_value()))
                .collect();
            let own_when =
                keywords.when.iter().skip(outer.when.len()).map(|clause| clause.value.clone());
            request.distinction =
                own_when.chain(keywords.tags.iter().skip(outer.tags.len()).cloned()).collect();
            (role.or(name).ok_or_else(unnamed)?, keywords)
        };
        request.name = self.render_now(&name, outer)?.to_string();
        Ok((request, self.budget.descend(keywords, &node.position)?))
    }

    pub(super) fn role(
        &mut self,
        request: &RoleRequest,
        keywords: &Keywords,
        at: &Position,
    ) -> Result<Vec<Item>, Diagnostic> {
        let tree = self.role_tree(request.clone(), keywords.clone(), at, &mut Vec::new())?;
        if self.budget.is_spent() {
            return Ok(Vec::new());
        }
        let role = Arc::new(tree.instantiate(keywords.role.as_ref()));
        self.roles.push(Arc::clone(&role));
        self.role_items(&tree, &role)
    }

    fn role_tree(
        &mut self,
        request: RoleRequest,
        mut keywords: Keywords,
        at: &Position,
        dependents: &mut Vec<std::path::PathBuf>,
    ) -> Result<RoleTree, Diagnostic> {
        let sibling_of = dependents.last().map(std::path::PathBuf::as_path);
        let folder = self
            .library
            .locate_role(&request.name, &keywords, &self.dir, sibling_of)
            .map_err(|error| error.at(at))?;
        if dependents.contains(&folder.path) {
            return Err(Diagnostic::invalid(format!(
                "the role '{}' depends on itself",
                request.name
            ))
            .at(at));
        }
        let files =
            RoleFiles::read(self.library.files, folder, &request).map_err(|error| error.via(at))?;
        // A plain role of a collection's playbook finds that collection's modules too.
        let own = files.folder.collection.clone().or_else(|| owning_collection(&self.dir));
        keywords.collections = own.into_iter().chain(files.collections.clone()).collect();
        keywords.enter(&files.folder.path, self.library.bundled);
        self.library.catalogue.enter(&files.folder.path);

        dependents.push(files.folder.path.clone());
        let mut dependencies = Vec::new();
        for entry in &files.dependencies {
            if self.budget.is_spent() {
                break;
            }
            let tree = self.role_entry(entry, &keywords).and_then(|(request, keywords)| {
                self.role_tree(request, keywords, &entry.position, dependents)
            });
            dependencies.extend(self.report(tree, &keywords));
        }
        dependents.pop();
        Ok(RoleTree { request, files, keywords, position: at.clone(), dependencies })
    }

    fn role_items(&mut self, tree: &RoleTree, role: &Arc<Role>) -> Result<Vec<Item>, Diagnostic> {
        let mut items = Vec::new();
        for dependency in &tree.dependencies {
            items.extend(self.role_items(
                dependency,
                &Arc::new(Role { is_dependency: true, ..dependency.instantiate(Some(role)) }),
            )?);
        }
        let keywords = Keywords { role: Some(Arc::clone(role)), ..tree.keywords.clone() };
        let mut body: Vec<_> = validation(tree, &keywords).into_iter().collect();
        body.extend(self.optional_tasks(tree.files.tasks.as_deref(), &keywords)?);
        self.add_handlers(tree.files.handlers.as_deref(), &keywords)?;
        items.push(Item::Role(Arc::clone(role), body));
        Ok(items)
    }
}

/// The task that checks a role's variables against its argument spec, if it has one.
fn validation(tree: &RoleTree, keywords: &Keywords) -> Option<Item> {
    let entry_point = tree.request.tasks_from.as_deref().unwrap_or("main");
    let spec =
        tree.files.argument_specs.get(entry_point).filter(|_| !tree.request.skip_validation)?;
    let summary =
        spec.get("short_description").map(|text| format!(" - {text}")).unwrap_or_default();
    let arguments = refit_value::map! {
        "argument_spec" => spec.get("options").cloned().unwrap_or_else(|| Map::new().into()),
        "provided_arguments" => tree.request.params.clone(),
        "validate_args_context" => refit_value::map! {
            "type" => "role",
            "name" => &tree.files.folder.name,
            "argument_spec_name" => entry_point,
            "path" => tree.files.folder.path.as_path(),
        },
    };
    let mut keywords = keywords.clone();
    keywords.tags.push("always".into());
    let name = format!("Validating arguments against arg spec '{entry_point}'{summary}");
    Some(Item::Task(Task::implicit(
        name,
        "validate_argument_spec",
        arguments.into(),
        keywords,
        &tree.position,
    )))
}
