//! The options that Ansible's lookups know. It passes over any other, and so does refit, aloud.

use crate::call::Call;

/// The lookups that are not listed either take no options or judge their own.
const OPTIONS: [(&str, &str); 10] = [
    ("config", "on_missing plugin_type plugin_name show_origin"),
    ("csvfile", "col keycol default delimiter file encoding"),
    ("env", "default"),
    ("file", "lstrip rstrip"),
    ("first_found", "files paths skip"),
    (
        "ini",
        "type file section re encoding default case_sensitive allow_no_value allow_none interpolation",
    ),
    ("password", "encrypt ident chars length seed"),
    ("sequence", "start end count stride format"),
    ("subelements", "skip_missing"),
    ("vars", "default"),
];
const WITHOUT_OPTIONS: &str = "dict fileglob indexed_items inventory_hostnames items lines list \
    nested pipe random_choice together unvault varnames";

pub fn drop_unknown(lookup: &str, call: &mut Call<'_>) {
    let services = call.cx.services();
    if services.ansible().is_some_and(|ansible| ansible.overrides("lookup", lookup)) {
        return;
    }
    let short = lookup.trim_start_matches("ansible.builtin.").trim_start_matches("ansible.legacy.");
    let known = match OPTIONS.iter().find(|(name, _)| *name == short) {
        Some((_, known)) => known,
        None if WITHOUT_OPTIONS.split(' ').any(|name| name == short) => "",
        None => return,
    };
    call.named.retain(|(option, _)| {
        let is_known = known.split(' ').any(|name| name == option.as_str());
        if !is_known {
            services
                .warn(&format!("the lookup '{lookup}' has no option '{option}'; it has no effect"));
        }
        is_known
    });
}

/// For the options inside a term, where Ansible refuses one that it does not know.
pub fn first_unknown<'c>(lookup: &str, call: &'c Call<'_>) -> Option<&'c str> {
    let (_, known) = OPTIONS.iter().find(|(name, _)| *name == lookup)?;
    call.named
        .iter()
        .map(|(name, _)| name.as_str())
        .find(|name| known.split(' ').all(|it| it != *name))
}
