//! `--list-hosts`, `--list-tasks` and `--list-tags`, in Ansible's form.

use std::collections::BTreeSet;
use std::sync::Arc;

use refit_engine::{Run, heading_of, hosts_of, tags_of};
use refit_playbook::{Play, PlaybookEntry};
use refit_value::Value;
use refit_value::source::Diagnostic;

#[derive(Default, clap::Args)]
pub struct ListingFlags {
    /// List the hosts of each play, and run nothing
    #[arg(long = "list-hosts")]
    hosts: bool,
    /// List the tasks that would run, and run nothing
    #[arg(id = "list_tasks", long = "list-tasks")]
    tasks: bool,
    /// List the tags of each play, and run nothing
    #[arg(id = "list_tags", long = "list-tags")]
    tags: bool,
}

impl ListingFlags {
    pub fn is_wanted(&self) -> bool {
        self.hosts || self.tasks || self.tags
    }

    pub fn describe(
        &self,
        run: &Arc<Run>,
        entries: &[PlaybookEntry],
    ) -> Result<String, Diagnostic> {
        let mut lines = Vec::new();
        for (index, play) in
            PlaybookEntry::plays(entries).into_iter().enumerate().filter(|_| self.is_wanted())
        {
            let (number, (name, patterns)) = (index + 1, heading_of(run, play));
            let patterns: Vec<_> = patterns.one_or_many().iter().map(Value::to_string).collect();
            let tags: Vec<_> = play.keywords.tags.iter().map(Value::to_string).collect();
            lines.push(format!(
                "\n  play #{number} ({}): {name}\tTAGS: [{}]",
                patterns.join(","),
                tags.join(",")
            ));
            if self.hosts {
                let hosts = match hosts_of(run, play) {
                    // An upgrade's plays get their hosts from its plan, which a listing does not make.
                    Err(_) if play.keywords.bundled.is_some() => Vec::new(),
                    hosts => hosts?,
                };
                lines.push(format!(
                    "    pattern: {}\n    hosts ({}):",
                    Value::from(patterns),
                    hosts.len()
                ));
                lines.extend(hosts.iter().map(|host| format!("      {host}")));
            }
            self.describe_tasks(run, play, &mut lines)?;
        }
        Ok(lines.into_iter().map(|line| line + "\n").collect())
    }

    fn describe_tasks(
        &self,
        run: &Arc<Run>,
        play: &Arc<Play>,
        lines: &mut Vec<String>,
    ) -> Result<(), Diagnostic> {
        let list = |tags: &BTreeSet<String>| tags.iter().cloned().collect::<Vec<_>>().join(", ");
        let mut all_tags = BTreeSet::new();
        lines.extend(self.tasks.then(|| "    tasks:".to_owned()));
        for task in play.tasks().filter(|_| self.tasks || self.tags) {
            let tags = tags_of(run, play, task)?;
            // `--list-tags` alone shows the tags that `never` hides, too.
            let shows_never = self.tags && run.settings.tags.only.is_empty();
            let shown = shows_never.then(|| tags.without("never"));
            if shown.as_ref().unwrap_or(&tags).pass(&run.settings.tags) {
                let tags: BTreeSet<_> = tags.all().cloned().collect();
                let title = task.name.as_ref().map(|name| task.titled(&name.to_string()));
                let label = title.unwrap_or_else(|| task.action_name.to_string());
                lines.extend(self.tasks.then(|| format!("      {label}\tTAGS: [{}]", list(&tags))));
                all_tags.extend(tags);
            }
        }
        lines.extend(self.tags.then(|| format!("      TASK TAGS: [{}]", list(&all_tags))));
        Ok(())
    }
}
