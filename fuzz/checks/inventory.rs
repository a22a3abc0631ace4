use std::collections::HashSet;
use std::fs;
use std::sync::{Arc, LazyLock};

use refit_config::Config;
use refit_config::vault::{Files, Vault};
use refit_event::{Event, Sink};
use refit_inventory::{Inventory, Plugins};
use refit_value::source::Diagnostic;
use refit_value::{Text, Value};
use tempfile::TempDir;

use super::{assert_points_into, with_crlf};

const FLEET: &str = "alone\n[web]\nweb[1:3].example.org\n[db]\ndb[a:b]\n10.0.0.1\n[empty]\n\
                     [site:children]\nweb\ndb\n";

/// Every host is in `all` and in another group, and line ends change nothing.
pub fn ini(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let folder = TempDir::new().unwrap();
    let read = load(&folder, &text);
    if let Some(windows) = with_crlf(&text) {
        let again = load(&folder, &windows);
        assert_eq!(read.as_ref().ok().map(contents), again.as_ref().ok().map(contents));
    }
    let inventory = match read {
        Ok(inventory) => inventory,
        Err(refusal) => {
            assert!(format!("{refusal:#}").contains("hosts.ini"), "{refusal:#}");
            return assert_points_into(&refusal, &text);
        }
    };
    let groups = inventory.groups();
    assert_eq!(groups.get("all").unwrap().one_or_many().len(), inventory.hosts().len());
    for host in inventory.hosts().take(20) {
        let variables = inventory.variables(host).unwrap();
        let names = variables.get("group_names").unwrap().one_or_many();
        assert!(!names.is_empty(), "{host} is in no group");
        for name in names {
            let members = groups.get(name.as_str().unwrap()).unwrap().one_or_many();
            assert!(members.contains(&host.into()), "{host} is not in {name}");
        }
    }
}

/// A pattern names known hosts, each once, and `&term` and `!term` share out the whole inventory.
pub fn pattern(input: &[u8]) {
    static INVENTORY: LazyLock<Inventory> =
        LazyLock::new(|| load(&TempDir::new().unwrap(), FLEET).unwrap());
    let select = |pattern: &str| INVENTORY.select(pattern).map(|selection| selection.hosts);
    let text = String::from_utf8_lossy(input);
    if let Ok(hosts) = select(&text) {
        assert_eq!(hosts.iter().collect::<HashSet<_>>().len(), hosts.len());
        assert!(hosts.iter().all(|host| INVENTORY.variables(host).is_some()), "{hosts:?}");
    }
    let term = text.split(',').next().unwrap();
    match (select(&format!("all,&{term}")), select(&format!("all,!{term}"))) {
        (Ok(inside), Ok(outside)) => {
            assert!(INVENTORY.hosts().all(|host| inside.contains(host) != outside.contains(host)));
        }
        (inside, outside) => assert!(inside.is_err() && outside.is_err()),
    }
}

fn contents(inventory: &Inventory) -> (Value, Vec<Value>) {
    let variables = |host: &Text| Value::Map(inventory.variables(host).unwrap());
    (inventory.groups(), inventory.hosts().take(20).map(variables).collect())
}

fn load(folder: &TempDir, text: &str) -> Result<Inventory, Diagnostic> {
    static STRICT: LazyLock<Config> = LazyLock::new(|| {
        let mut config = Config::default();
        config.inventory_any_unparsed_is_failed.0 = Some(true);
        config
    });
    let path = folder.path().join("hosts.ini");
    fs::write(&path, text).unwrap();
    let files = Files::new(Vault::default(), Arc::new(Silence));
    let plugins = Arc::new(Plugins::new(&STRICT, &files, &[], Arc::default()));
    Inventory::load(&[path.display().to_string()], &files, &STRICT, plugins, false)
}

struct Silence;

impl Sink for Silence {
    fn emit(&self, _: Event<'_>) {}

    fn learn_secrets(&self, _: Vec<String>) {}
}
