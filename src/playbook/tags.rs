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
}
