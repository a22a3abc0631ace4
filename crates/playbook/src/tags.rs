/// `--tags` and `--skip-tags`.
#[derive(Clone, Debug, Default)]
pub struct TagFilter {
    pub only: Vec<String>,
    pub skip: Vec<String>,
}

impl TagFilter {
    pub fn selects(&self, tags: &[String]) -> bool {
        let has = |tag: &str| tags.iter().any(|own| own == tag);
        let lists = |list: &[String], tag: &str| list.iter().any(|listed| listed == tag);
        let names = |list: &[String]| {
            list.iter().any(|tag| has(tag)) || (tags.is_empty() && lists(list, "untagged"))
        };

        let wants_all = self.only.is_empty() || lists(&self.only, "all");
        let by_class = wants_all || (lists(&self.only, "tagged") && !tags.is_empty());
        let wanted = has("always") || names(&self.only) || (by_class && !has("never"));

        let skipped = if lists(&self.skip, "all") {
            !has("always") || lists(&self.skip, "always")
        } else {
            names(&self.skip) || (lists(&self.skip, "tagged") && !tags.is_empty())
        };
        wanted && !skipped
    }

    /// For the tags that a user wrote inside a bundled playbook or role, as in a hook. Such a task
    /// is a step of the procedure, so only `never` or a skipped tag's own name leaves it out.
    pub fn selects_step(&self, tags: &[String]) -> bool {
        let is_class =
            |tag: &&String| ["all", "always", "tagged", "untagged"].contains(&tag.as_str());
        let only = self.only.iter().cloned().chain(["all".to_owned()]).collect();
        let skip = self.skip.iter().filter(|tag| !is_class(tag)).cloned().collect();
        Self { only, skip }.selects(tags)
    }
}
