//! Edits of containerd's configuration file that keep its comments and its order.

use toml::{Table, Value};

/// A file that does not say is of version 1.
pub fn version(file: &Table) -> i64 {
    file.get("version").and_then(Value::as_integer).unwrap_or(1)
}

pub fn has_imports(file: &Table) -> bool {
    file.get("imports").and_then(Value::as_array).is_some_and(|all| !all.is_empty())
}

/// The file with the sandbox image spelled out. It must not name one yet.
pub fn with_sandbox_image(text: &str, version: i64, image: &str) -> String {
    let (header, key) = if version < 3 {
        (r#"[plugins."io.containerd.grpc.v1.cri"]"#, "sandbox_image")
    } else {
        (r#"[plugins."io.containerd.cri.v1.images".pinned_images]"#, "sandbox")
    };
    let setting = format!("{key} = {}", Value::from(image));
    let mut lines: Vec<_> = text.lines().collect();
    // A header has many spellings.
    match lines.iter().position(|line| line.parse::<Table>().ok() == header.parse().ok()) {
        Some(index) => lines.insert(index + 1, &setting),
        None => lines.extend(["", header, &setting]),
    }
    lines.join("\n") + "\n"
}

/// A file that means the same outside `folder`.
pub fn movable(mut file: Table, folder: &str) -> String {
    for import in file.get_mut("imports").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(path) = import.as_str().filter(|path| !path.starts_with('/')) {
            *import = format!("{folder}/{path}").into();
        }
    }
    file.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sandbox_image_joins_its_table_or_gets_one() {
        let own = "# Ours.\n[plugins]\n  [plugins.'io.containerd.grpc.v1.cri'] # CRI\n";
        assert_eq!(with_sandbox_image(own, 2, "p:1"), format!("{own}sandbox_image = \"p:1\"\n"));
        let own = "[plugins.'io.containerd.cri.v1.images'.registry]\nconfig_path = '/c'\n";
        let file: Table = with_sandbox_image(own, 3, "p:1").parse().unwrap();
        let images = &file["plugins"]["io.containerd.cri.v1.images"];
        assert_eq!(images["pinned_images"]["sandbox"].as_str(), Some("p:1"));
        assert_eq!(images["registry"]["config_path"].as_str(), Some("/c"));
    }
}
