//! Writing YAML for Kubernetes' programs, in kubeadm's style.

use std::sync::LazyLock;

use refit_value::yaml::{Style, dump_data};
use regex::Regex;

pub fn to_yaml(object: &serde_json::Value) -> String {
    /// Bare text that Ansible leaves as text, but that Go reads as a boolean or a number.
    static MISREAD: LazyLock<Regex> = LazyLock::new(|| {
        let word = r"[yYnN]|[-+]?(\d+[eE][-+]?\d+|\d*\.\d*[eE]\d+|0o[0-7]+|0\d+)";
        Regex::new(&format!(r"(?m)^(?<lead> *(- )*([^\s'\x22]+: )?)(?<word>{word})$"))
            .expect("a valid pattern")
    });
    let text =
        refit_value::Value::from_serde(object).ok().and_then(|it| dump_data(&it, &Style::BLOCK));
    // JSON is YAML too.
    let text = text.unwrap_or_else(|| format!("{object}\n"));
    MISREAD.replace_all(&text, "$lead'$word'").into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_stays_text_for_go() {
        let object = serde_json::json!({"a": ["y", "1e5", 0, "on"], "b": "08", "c": "any"});
        let expected = "a:\n- 'y'\n- '1e5'\n- 0\n- 'on'\nb: '08'\nc: any\n";
        assert_eq!(super::to_yaml(&object), expected);
    }
}
