use refit_module::{Context, Module, ModuleResult, Outcome, Params};
use refit_value::Map;
use refit_value::map;

/// Gathers the fact `services`, from systemd and from init scripts.
#[derive(Params)]
pub struct ServiceFacts {}

refit_module::register!(ServiceFacts);

impl Module for ServiceFacts {
    const NAMES: &[&str] = &["ansible.builtin.service_facts"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let mut services = Map::new();
        for line in cx.probe_optional(["service", "--status-all"])?.unwrap_or_default().lines() {
            if let ["[", sign, "]", name] = line.split_whitespace().collect::<Vec<_>>()[..] {
                let state = if sign == "+" { "running" } else { "stopped" };
                services.set(name, map! { "name" => name, "state" => state, "source" => "sysv" });
            }
        }
        let list = |what| {
            cx.probe_optional([
                "systemctl",
                what,
                "--type=service",
                "--all",
                "--plain",
                "--no-legend",
            ])
        };
        if let Some(units) = list("list-units")?.filter(|units| !units.is_empty()) {
            services
                .extend(systemd_services(&units, &list("list-unit-files")?.unwrap_or_default()));
        }
        if services.is_empty() {
            return Ok(Outcome::skipped("Failed to find any services."));
        }
        Ok(Outcome::unchanged().with_facts(map! { "services" => services }))
    }
}

fn systemd_services(units: &str, files: &str) -> Map {
    let mut services = indexmap::IndexMap::new();
    for line in units.lines() {
        if let [name, load, active, detail, ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
            let trouble = [load, active]
                .into_iter()
                .find(|it| ["not-found", "masked", "failed"].contains(it));
            let state = if detail == "running" { "running" } else { "stopped" };
            services.insert(name, (state, trouble.unwrap_or(active), trouble.is_some()));
        }
    }
    for line in files.lines() {
        if let [name, status, ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
            let state = if name.contains("@.") { "unknown" } else { "inactive" };
            let (_, known, is_in_trouble) = services.entry(name).or_insert((state, status, false));
            if !*is_in_trouble {
                *known = status;
            }
        }
    }
    let describe = |(name, (state, status, _))| {
        (name, map! { "name" => name, "state" => state, "status" => status, "source" => "systemd" })
    };
    services.into_iter().map(describe).collect()
}
