//! Playbook files, their imports and their plays.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use refit_value::source::{Diagnostic, Mistake};
use refit_value::yaml::Node;
use refit_value::{Map, Value};

use super::fields::{Fields, list};
use super::locate::{absent_import, owning_collection};
use super::{Loader, RoleRequest};
use crate::{Item, Keywords, Play, PlaybookEntry, Prompt, Strategy, Task, VarsFile};

const IMPORT_NAMES: [&str; 3] =
    ["import_playbook", "ansible.builtin.import_playbook", "ansible.legacy.import_playbook"];

/// What `import_playbook` hands to the plays that it imports.
#[derive(Clone, Default)]
pub struct Import {
    keywords: Keywords,
    vars: Map,
}

impl Loader<'_> {
    pub(super) fn playbook(
        &mut self,
        path: &Path,
        import: &Import,
    ) -> Result<Vec<PlaybookEntry>, Diagnostic> {
        let mut import = import.clone();
        import.keywords.enter(path, self.library.bundled);
        self.entries(&*self.library.files.yaml(path)?, &import)
    }

    pub(super) fn entries(
        &mut self,
        root: &Node,
        import: &Import,
    ) -> Result<Vec<PlaybookEntry>, Diagnostic> {
        let nodes = list(root, "a playbook")?;
        if nodes.is_empty() {
            let error = Diagnostic::syntax("a playbook must hold at least one play");
            let mistake = root.is_null().then_some(Mistake::EmptyPlaybook);
            return Err(Diagnostic { mistake, ..error }.at(&root.position));
        }
        let dir = root.position.path().parent().unwrap_or(Path::new("."));
        self.library.catalogue.enter(dir);
        let mut entries = Vec::new();
        for node in nodes {
            if self.budget.is_spent() {
                break;
            }
            let mut loader = Loader::new(self.library, dir.to_owned());
            loader.budget = Rc::clone(&self.budget);
            let entry = loader.entry(node, import);
            self.findings.append(&mut loader.findings);
            entries.extend(self.report(entry, &import.keywords).into_iter().flatten());
        }
        Ok(entries)
    }

    fn entry(&mut self, node: &Node, import: &Import) -> Result<Vec<PlaybookEntry>, Diagnostic> {
        let mut fields = Fields::of(node, "a Play")?;
        match IMPORT_NAMES.into_iter().find_map(|name| fields.value(name)) {
            Some(file) => self.import_playbook(&file, fields, import),
            None => Ok(vec![PlaybookEntry::Play(Arc::new(self.play(fields, import)?))]),
        }
    }

    fn import_playbook(
        &mut self,
        file: &Value,
        mut fields: Fields<'_>,
        outer: &Import,
    ) -> Result<Vec<PlaybookEntry>, Diagnostic> {
        let position = fields.position;
        fields.node("name");
        let mut vars = Map::clone(&*fields.vars()?);
        vars.update(&outer.vars);
        let conditions = fields.conditions("repeat_while");
        let keywords = self.budget.descend(fields.keywords(&outer.keywords)?, position)?;
        fields.finish()?;

        self.play_vars = Arc::new(vars.clone());
        let name = self.render_now(file, &keywords)?.to_string();
        let path = self.library.locate_playbook(Path::new(name.trim()), &self.dir);
        let entries = path
            .map_err(|error| absent_import(name.trim()).maybe_help(error.help))
            .and_then(|path| self.playbook(&path, &Import { keywords, vars }))
            .map_err(|error| error.via(position))?;
        Ok(if conditions.is_empty() {
            entries
        } else {
            vec![PlaybookEntry::Repeat { conditions, entries }]
        })
    }

    fn play(&mut self, mut fields: Fields<'_>, import: &Import) -> Result<Play, Diagnostic> {
        let position = fields.position;
        let only_for_tasks =
            |name: &str| ["when", "notify", "delegate_to", "delegate_facts"].contains(&name);
        if let Some(field) = fields.take_where(only_for_tasks).first() {
            return Err(fields.refuse(field));
        }
        if fields.has("user") && fields.has("remote_user") {
            let message = "a play takes `remote_user` or its older name `user`, not both";
            return Err(Diagnostic::syntax(message).at(position));
        }
        let mut keywords = fields.keywords(&import.keywords)?;
        keywords.collections.extend(owning_collection(&self.dir));
        keywords
            .settings
            .extend(fields.value("user").map(|user| (crate::Keyword::RemoteUser, user)));
        let mut vars = fields.vars()?;
        Arc::make_mut(&mut vars).update(&import.vars);
        let vars_files: Vec<_> = (fields.many("vars_files").iter())
            .map(|node| VarsFile { names: node.to_value(), position: node.position.clone() })
            .collect();
        self.play_vars = self.with_known_files(&vars, &vars_files);

        let [pre_tasks, roles, tasks, post_tasks, handlers] =
            ["pre_tasks", "roles", "tasks", "post_tasks", "handlers"].map(|name| fields.node(name));
        let mut main = self.listed_roles(roles, &keywords)?;
        let pre_tasks = self.optional_tasks(pre_tasks, &keywords)?;
        main.extend(self.optional_tasks(tasks, &keywords)?);
        let post_tasks = self.optional_tasks(post_tasks, &keywords)?;
        // The `when` of an import reaches its tasks, but not its handlers.
        self.add_handlers(handlers, &Keywords { when: Vec::new(), ..keywords.clone() })?;

        let hosts = fields.value("hosts");
        let play = Play {
            position: position.clone(),
            dir: self.dir.clone(),
            name: fields.value("name"),
            hosts: hosts.unwrap_or_default(),
            vars,
            vars_files,
            prompts: fields.many("vars_prompt").iter().map(prompt).collect::<Result<_, _>>()?,
            strategy: fields
                .node("strategy")
                .map(|node| self.strategy(node, &keywords))
                .transpose()?,
            order: fields.value("order"),
            serial: fields.value("serial"),
            max_fail_percentage: fields.value("max_fail_percentage"),
            force_handlers: fields.value("force_handlers"),
            gather_facts: fields.value("gather_facts"),
            gather_task: gather_task(&mut fields, &keywords),
            sections: [pre_tasks, main, post_tasks],
            handlers: std::mem::take(&mut self.handlers),
            roles: std::mem::take(&mut self.roles),
            keywords,
        };
        fields.finish()?;
        if play.hosts.one_or_many().is_empty() {
            return Err(Diagnostic::syntax("a play needs `hosts`").at(position));
        }
        Ok(play)
    }

    /// Adds the `vars_files` that can be read before there is a host, for the names of imports.
    fn with_known_files(&self, vars: &Arc<Map>, files: &[VarsFile]) -> Arc<Map> {
        let mut vars = Arc::clone(vars);
        for file in files {
            if let Value::Str(name) = &file.names
                && let Ok(more) = self.library.files.play_variables(&self.dir.join(name.as_str()))
            {
                Arc::make_mut(&mut vars).update(&more);
            }
        }
        vars
    }

    fn listed_roles(
        &mut self,
        node: Option<&Node>,
        outer: &Keywords,
    ) -> Result<Vec<Item>, Diagnostic> {
        let mut items = Vec::new();
        for entry in node.map_or(Ok(&[][..]), |node| list(node, "`roles`"))? {
            let loaded = self.role_entry(entry, outer).and_then(|(request, keywords)| {
                let is_public = self.library.config.private_role_vars.0 != Some(true);
                self.role(&RoleRequest { is_public, ..request }, &keywords, &entry.position)
            });
            items.extend(self.report(loaded, outer).into_iter().flatten());
        }
        Ok(items)
    }

    fn strategy(&self, node: &Node, keywords: &Keywords) -> Result<Strategy, Diagnostic> {
        let name = self.render_now(&node.to_value(), keywords)?.to_string();
        Strategy::named(&name).ok_or_else(|| {
            Diagnostic::unsupported(format!("refit does not have the strategy `{name}`"))
                .at(&node.position)
                .help("the strategies are linear, free and host_pinned")
        })
    }
}

fn gather_task(fields: &mut Fields<'_>, play: &Keywords) -> Arc<Task> {
    let arguments: Map = ["gather_subset", "gather_timeout", "fact_path"]
        .into_iter()
        .filter_map(|name| Some((name, fields.value(name)?)))
        .collect();
    let mut keywords = play.clone();
    if keywords.tags.is_empty() {
        keywords.tags.push("always".into());
    }
    keywords.settings.push((crate::Keyword::RunOnce, false.into()));
    Task::implicit(
        "Gathering Facts".into(),
        "gather_facts",
        arguments.into(),
        keywords,
        fields.position,
    )
}

fn prompt(node: &Node) -> Result<Prompt, Diagnostic> {
    let mut fields = Fields::of(node, "an entry of `vars_prompt`")?;
    let unnamed =
        || Diagnostic::syntax("an entry of `vars_prompt` needs a `name`").at(&node.position);
    let prompt = Prompt {
        position: node.position.clone(),
        name: fields.value("name").ok_or_else(unnamed)?.to_string(),
        question: fields.value("prompt"),
        default: fields.value("default"),
        private: fields.flag("private", true)?,
        confirm: fields.flag("confirm", false)?,
        is_unsafe: fields.flag("unsafe", false)?,
        encrypt: fields.value("encrypt"),
        salt: fields.value("salt"),
        salt_size: fields.value("salt_size"),
    };
    fields.finish().map(|()| prompt)
}
