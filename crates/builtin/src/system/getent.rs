use refit_module::{Arguments, Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::map;
use refit_value::{Map, Value};

/// Reads a database such as `passwd` or `hosts` into the fact `getent_DATABASE`.
#[derive(Params)]
pub struct Getent {
    /// The database.
    database: String,
    /// The one entry to read.
    key: Option<String>,
    /// The name service to ask.
    service: Option<String>,
    /// What separates the fields. By default a colon or white space, as the database has it.
    split: Option<String>,
    /// Fail if `key` is not found.
    #[param(default = true)]
    fail_key: bool,
}

refit_module::register!(Getent);

impl Module for Getent {
    const NAMES: &[&str] = &["ansible.builtin.getent"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let getent = Arguments::of("getent").option("-s", self.service.as_ref());
        let ran = cx.probe(getent.operands([&self.database].into_iter().chain(&self.key)))?;
        let found = |entries: Map| {
            Outcome::unchanged().with_facts(map! { format!("getent_{}", self.database) => entries })
        };
        let missing = "One or more supplied key could not be found in the database.";
        match ran.exit.rc() {
            0 => Ok(found(self.entries(&ran.stdout))),
            1 => Err(Failure::new("Missing arguments, or database unknown.")),
            2 if self.fail_key => Err(Failure::new(missing)),
            2 => Ok(found(map! { self.key.clone() => Value::Null }).with("msg", missing)),
            3 => Err(Failure::new("Enumeration not supported on this database.")),
            _ => Err(Failure::new("Unexpected failure!").with_all(ran.values())),
        }
    }
}

impl Getent {
    /// A key with several entries gets a list of them.
    fn entries(&self, listing: &str) -> Map {
        let has_colons = ["passwd", "shadow", "group", "gshadow"].contains(&self.database.as_str());
        let separator =
            self.split.as_deref().filter(|it| !it.is_empty()).or(has_colons.then_some(":"));
        let mut entries = indexmap::IndexMap::<&str, Vec<Value>>::new();
        for line in listing.lines() {
            let fields: Vec<_> =
                separator.map_or(line.split_whitespace().collect(), |it| line.split(it).collect());
            if let Some((key, rest)) = fields.split_first() {
                entries.entry(key).or_default().push(rest.iter().copied().collect());
            }
        }
        let one_or_all =
            |mut all: Vec<Value>| if all.len() == 1 { all.swap_remove(0) } else { all.into() };
        entries.into_iter().map(|(key, all)| (key, one_or_all(all))).collect()
    }
}
