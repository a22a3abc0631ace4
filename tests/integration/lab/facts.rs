//! The facts of a cluster's node, with its pods' interfaces and mounts.

use super::harness::Lab;
use crate::support::cache;
use crate::system::CASES;
use crate::system::facts::assert_same_facts;

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn the_whole_set_is_ansibles() {
    // Only this shape has the Python that Ansible needs.
    let lab = Lab::up_with("facts", 1, 1, &["--install", "rpm"]);
    let (playbook, ansible) = (format!("{CASES}/all_facts.yml"), cache().join("ansible/bin"));
    lab.shell(&format!(
        "LC_ALL=C.UTF-8 {}/ansible-playbook -i inventory/lab {playbook} --limit w1 --become \
         -e 'out=/root by=ansible' 2>&1 | cat",
        ansible.display()
    ));
    lab.start(&playbook, &["--limit", "w1", "--become", "-e", "out=/root by=refit"]).succeeds();
    let [expected, actual] =
        ["ansible", "refit"].map(|by| lab.ssh("w1", &format!("cat /root/{by}.json")));
    // This shape is a Debian without apt. Ansible names apt all the same.
    let expected = expected.replace(r#""ansible_pkg_mgr": "apt""#, r#""ansible_pkg_mgr": "dnf""#);
    assert_same_facts(&expected, &actual);
}
