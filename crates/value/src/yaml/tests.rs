use std::fmt::Write;

use super::*;

fn read(text: &str) -> (Result<Value, Diagnostic>, Vec<Diagnostic>) {
    let mut warnings = Vec::new();
    let node = load(&Source::new("test.yml", text), &mut warnings);
    (node.map(|node| node.to_value()), warnings)
}

fn repr(text: &str) -> String {
    read(text).0.unwrap().repr()
}

fn error(text: &str) -> String {
    format!("{:#}", read(text).0.unwrap_err())
}

#[test]
fn scalars_have_the_types_of_yaml_1_1() {
    assert_eq!(
        repr("[yes, y, ~, 0755, 089, -0x1F, 1_000, 0o17, 1e3, 1.0e+3, .5, -.5, 2001-1-1, '1']"),
        "[True, 'y', None, 493, '089', -31, 1000, '0o17', '1e3', 1000.0, 0.5, '-.5', '2001-1-1', '1']"
    );
    assert_eq!(repr("- 22:22\n- 8080:80\n- 1:30.5\n- !!str 1"), "[1342, '8080:80', 90.5, '1']");
    let time = read("2001-12-14t21:59:43.10-05:00").0.unwrap();
    assert_eq!(time.to_string(), "2001-12-14 21:59:43.100000-05:00");
}

#[test]
fn json_is_read_as_json() {
    assert_eq!(repr("{\n\t\"a\": 1e3, \"b\": \"\\ud83d\\ude00\"}"), "{'a': 1000.0, 'b': '😀'}");
}

#[test]
fn merged_keys_come_first_and_lose() {
    let text = "- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {w: 0, x: 3, <<: [*a, *b]}";
    assert!(repr(text).ends_with("{'y': 1, 'z': 2, 'x': 3, 'w': 0}]"));
}

#[test]
fn only_trusted_text_is_a_template() {
    assert!(read("a: '{{ x }}'").0.unwrap().needs_rendering());
    assert!(!read("a: !unsafe [{b: '{{ x }}'}]").0.unwrap().needs_rendering());
    assert!(!load_data("a: '{{ x }}'").unwrap().needs_rendering());
    assert_eq!(load_all_data("1\n---\n---\n2").unwrap(), [1.into(), Value::Null, 2.into()]);
}

#[test]
fn doubtful_entries_get_a_warning() {
    let (value, warnings) = read("a: 1\na: 2\nkube_version: 1.30\nb: “x”\nversion: 1.31");
    assert_eq!(value.unwrap().get("a"), Some(&2.into()));
    let lines: Vec<_> = warnings.iter().map(|w| w.position.as_ref().unwrap().line).collect();
    assert_eq!(lines, [2, 3, 4]);
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (text, place, cause) in [
        ("a:\n\tb: 1", ":2:1", "tab"),
        ("a: 1\nb: {{ x }}", ":2:", "needs quotes"),
        ("a: {{ x }}/y", ":1:", "needs quotes"),
        ("a: “b: c”", ":1:", "typographic"),
        ("a: b: c", ":1:5", "needs quotes"),
        ("a: 1\nb: \u{7}", ":2:4", "Control characters"),
        ("a: 1\n---\nb: 2", ":3:1", "one YAML document"),
        ("a: &x [*x]", ":1:8", "anchor"),
    ] {
        let error = error(text);
        assert!(error.contains(place) && error.contains(cause), "{error}");
    }
}

#[test]
fn dumped_strings_stay_strings() {
    for text in ["yes", "on", "0755", "1:30", "2001-12-14", "1_000", "089", "1e9", "=", "~", ""] {
        assert_eq!(dump(&vec![text].into()), format!("- '{text}'\n"));
    }
    let tagged = "a: !unsafe '{{ x }}'\nb: '{{ x }}'\nc: !vault |\n  one\n  two\nd: \"1\\n2\"\n";
    assert_eq!(dump(&read(tagged).0.unwrap()), tagged);
}

#[test]
fn nesting_and_aliases_are_limited() {
    assert!(error(&"[".repeat(100_000)).contains("limit of 128 levels"));
    let (mut wide, mut deep) = (String::from("- &a0 [x]\n"), String::from("- &a0 [x]\n"));
    for level in 0..200 {
        writeln!(wide, "- &a{} [*a{level}, *a{level}]", level + 1).unwrap();
        writeln!(deep, "- &a{} [*a{level}]", level + 1).unwrap();
    }
    assert!(error(&wide).contains("aliases of this file expand"));
    assert!(error(&deep).contains("limit of 128 levels"));
}
