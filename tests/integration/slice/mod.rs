//! `--slice`, and the report that merges slices.

mod refusals;

use serde_json::Value;

use crate::pipeline::play;
use crate::record::browser::rendered;
use crate::support::Project;

/// What a report's script is given.
pub fn data_of(page: &str) -> Value {
    let (_, data) = page.split_once(r#"type="application/json">"#).expect("the data");
    serde_json::from_str(data.split_once("</script>").expect("its end").0).expect("JSON")
}

fn fleet(body: &str) -> Project {
    play(body).file("hosts", "[web]\nweb[1:9] ansible_connection=local rack=r1\n")
}

fn listed(project: &Project, inventory: &str, slice: &str) -> Vec<String> {
    let output = project.refit(["exec", "all", "-i", inventory, "--list-hosts", "--slice", slice]);
    output.succeeds().stdout.lines().skip(1).map(|line| line.trim().to_owned()).collect()
}

#[test]
fn every_host_runs_once_and_sees_the_whole_inventory() {
    let project = fleet(
        "
        tasks:
        - shell: >-
            echo {{ inventory_hostname }} {{ groups.web | length }}
            {{ groups.web | map('extract', hostvars, 'rack') | unique | join }} >>visits",
    );
    for slice in ["1/3", "2/3", "3/3"] {
        project.play(&["--slice", slice]).succeeds();
    }
    let mut visits: Vec<_> = project.read("visits").lines().map(str::to_owned).collect();
    visits.sort();
    assert_eq!(visits, (1..=9).map(|number| format!("web{number} 9 r1")).collect::<Vec<_>>());
}

/// Slices of different releases may run side by side, so these shares must never change.
#[test]
fn a_host_stays_in_its_slice_whatever_else_is_listed() {
    let project = fleet("").file("more", "db[001:900]\nweb[1:9]\n");
    assert_eq!(listed(&project, "hosts", "1/3"), ["web3", "web4", "web6", "web8"]);
    let mut among_more = listed(&project, "more", "1/3");
    assert!((270..340).contains(&among_more.len()), "{}", among_more.len());
    among_more.retain(|host| host.starts_with("web"));
    assert_eq!(among_more, listed(&project, "hosts", "1/3"));
}

#[test]
fn an_empty_slice_succeeds_and_a_faulty_one_is_refused() {
    let project = fleet("\ntasks:\n- fail:");
    project.play(&["--slice", "1/4000000000"]).succeeds().says("no hosts matched");
    for slice in ["0/3", "4/3", "1/0", "2", "a/b"] {
        project.play(&["--slice", slice]).exits(2).says("K from 1 to N");
    }
}

#[test]
fn the_report_merges_slices_and_says_when_one_is_missing() {
    let project = fleet(
        "
        tasks:
        - {include_tasks: extra.yml, when: inventory_hostname == 'web1'}
        - {name: Install, shell: 'echo on {{ inventory_hostname }}; [ {{ inventory_hostname }} != web1 ]'}",
    )
    .file("extra.yml", "- {name: Extra, debug: }\n");
    let (mut passed, mut all) = (Vec::new(), Vec::new());
    for slice in ["1/3", "2/3", "3/3"] {
        let code = project.play(&["--slice", slice]).code;
        all.push(project.last_run().display().to_string());
        passed.extend(all.last().filter(|_| code == Some(0)).cloned());
    }
    let report = |runs: &[String]| project.refit(["report".to_owned()].iter().chain(runs));

    report(&all).succeeds().never_says("warning");
    let data = data_of(&project.read("report.html"));
    assert_eq!(data["recap"].as_array().expect("a recap").len(), 9);
    assert_eq!(data["tasks"].as_object().expect("tasks").len(), 3);
    let page = rendered(&project, &project.path("report.html"), "install+web9");
    for text in ["<title>failed: ", "9 hosts", "3 runs", "Install on web1", "out | on web9", "2/3"]
    {
        assert!(page.contains(text), "{text:?} is not in {page}");
    }

    report(&passed).succeeds().says("slices are missing: ");
    assert!(rendered(&project, &project.path("report.html"), "").contains("<title>incomplete: "));
}
