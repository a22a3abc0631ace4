//! Imports run one way, in the order of the table in `docs/architecture.md`.

use std::fs;
use std::path::Path;

use regex::Regex;

use crate::support::project::files_below;

#[test]
fn no_folder_imports_from_one_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let row = Regex::new(r"(?m)^\| `src/(\w+)` \|").unwrap();
    let layers: Vec<_> = row.captures_iter(&page).map(|row| row[1].to_owned()).collect();

    let mut faults = Vec::new();
    for file in files_below(&root.join("src")) {
        let inside = file.strip_prefix(root.join("src")).unwrap();
        let Some(folder) = inside.parent().and_then(|parent| parent.iter().next()) else {
            continue;
        };
        let rank = layers.iter().position(|layer| folder == layer.as_str());
        let above =
            &layers[..rank.unwrap_or_else(|| panic!("{} is not in the table", folder.display()))];
        let code = fs::read_to_string(&file).unwrap();
        let imported = above.iter().filter(|layer| code.contains(&format!("crate::{layer}::")));
        faults.extend(imported.map(|layer| format!("{} imports {layer}", inside.display())));
    }
    assert_eq!(faults, Vec::<String>::new());
}
