use refit_module::{
    Context, Detaching, Effect, Failure, FromParam, Module, ModuleResult, Outcome, Params, Traits,
};
use refit_value::Map;

const SETUP: &str = "ansible.legacy.setup";
const ONLY_FOR_SETUP: [&str; 3] = ["gather_subset", "gather_timeout", "filter"];

/// Runs `setup`, or the modules in `ansible_facts_modules`, which get all other parameters.
#[derive(Params)]
pub struct GatherFacts {
    /// Whether the modules may run at once. They run in turn, which gives the same facts.
    #[expect(dead_code, reason = "it changes no result")]
    parallel: Option<bool>,
    #[param(rest)]
    arguments: Map,
}

refit_module::register!(GatherFacts);

impl Module for GatherFacts {
    const NAMES: &[&str] = &["ansible.builtin.gather_facts"];
    const DETACHING: Detaching = Detaching::Refused;
    const TRAITS: Traits = Traits { gathers_facts: true, ..Traits::DEFAULT };

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (mut facts, mut skipped) = (Map::new(), Vec::new());
        let modules = fact_modules(cx)?;
        for name in &modules {
            let mut arguments = self.arguments.clone();
            arguments.retain(|_, value| !value.is_null());
            if !is_setup(name) {
                for key in ONLY_FOR_SETUP.into_iter().filter(|key| arguments.take(key).is_some()) {
                    cx.warn(format!("`{key}` is not passed on to {name}"));
                }
            }
            let outcome = cx.call_module(name, &arguments)?;
            skipped.extend(outcome.skipped.then_some(name.as_str()));
            if let Some(Effect::Facts(found)) = &outcome.effect {
                refit_template::combine_append_rp(&mut facts, found);
            }
        }
        if !skipped.is_empty() && skipped.len() == modules.len() {
            return Ok(Outcome::skipped(format!("these were skipped: {}", skipped.join(", "))));
        }
        // `gathering = smart` goes by this one.
        facts.set("_ansible_facts_gathered", true);
        Ok(Outcome::unchanged().with_facts(facts))
    }
}

fn is_setup(name: &str) -> bool {
    ["setup", "ansible.builtin.setup", SETUP].contains(&name)
}

/// `smart` stands for `setup`, after the others.
fn fact_modules(cx: &Context<'_>) -> Result<Vec<String>, Failure> {
    let mut names = match cx.variable("ansible_facts_modules")? {
        Some(value) => Vec::<String>::from_param(&value)
            .ok_or_else(|| Failure::new("`ansible_facts_modules` must be a list of modules"))?,
        None => cx.config.facts_modules.clone(),
    };
    let is_smart = names.extract_if(.., |name| name == "smart").count() > 0;
    if is_smart && !names.iter().any(|name| is_setup(name)) {
        names.push(SETUP.into());
    }
    Ok(names)
}
