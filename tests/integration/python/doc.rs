//! `refit doc` for modules and action plugins in Python.

use serde_json::{Value, json};

use super::with_ansible;
use crate::support::Project;

#[test]
fn python_modules_are_listed_and_described_as_native_ones_are() {
    let plugins = "collections/ansible_collections/acme/tools/plugins";
    let project = with_ansible(Project::new()).file("library/bare.sh", "#!/bin/sh\n").file(
        &format!("{plugins}/action/greet.py"),
        r#"
        DOCUMENTATION = """
        module: greet
        short_description: Greets
        extends_documentation_fragment: [ansible.builtin.validate]
        options:
          who: {description: ['See O(how=loud), and M(ansible.builtin.ping).'], required: true, aliases: [name]}
          how: {description: The manner., choices: [loud, soft], default: soft}
          extras: {description: More., type: list, elements: dict, suboptions: {times: {description: A count., type: int}}}
        """
        raise SystemExit("documentation is only read")
        "#,
    );
    let doc = |arguments: &[&str]| project.refit(["doc"].iter().chain(arguments));
    doc(&["acme.tools.greet"])
        .succeeds()
        .says("module acme.tools.greet\n  Greets\n")
        .says("\n  who (text; required; also name)\n      See `how=loud`, and `ansible.builtin.ping`.\n")
        .says("\n  how (one of: loud, soft; default \"soft\")\n")
        .says("\n  extras (a list, each item a dict)\n      More.\n\n      times (an integer)\n")
        .says("\n  validate (text)\n");
    doc(&[])
        .succeeds()
        .says("Python modules:\n  bare\n")
        .says("  ansible.builtin.iptables\n")
        .says("  acme.tools (1)\n");
    assert_eq!(doc(&["acme.tools"]).succeeds().stdout, "Modules:\n  acme.tools.greet\n");

    let [native, python] = ["ping", "ufw"].map(|name| {
        serde_json::from_str::<Value>(&doc(&[name, "--format", "json"]).succeeds().stdout).unwrap()
    });
    assert_eq!(python["names"], json!(["community.general.ufw", "ufw"]));
    assert_eq!([&native["native"], &python["native"]], [true, false]);
    let keys = |page: &Value| {
        page["parameters"][0].as_object().unwrap().keys().cloned().collect::<Vec<_>>()
    };
    assert_eq!(keys(&native), keys(&python));
}
