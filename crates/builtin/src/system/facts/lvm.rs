//! LVM's groups and volumes, which only root can list.

use refit_value::Map;
use refit_value::map;

use super::devices::mapper_name;
use super::snapshot::{Needs, Snapshot};

pub const LVM: Needs = Needs::script(
    r#"command -v vgs >/dev/null && [ "$(id -u)" = 0 ] && {
  section lvm; echo present
  report() { section "$1"; "$1" --noheadings --nosuffix --units g --separator , -o "$2"; }
  report vgs vg_name,pv_count,lv_count,vg_size,vg_free
  report lvs lv_name,vg_name,lv_size
  report pvs pv_name,vg_name,pv_size,pv_free
}"#,
);

pub fn lvm(node: &Snapshot) -> Map {
    if node.section("lvm").is_empty() {
        return map! { "lvm" => "N/A" };
    }
    let table = |report: &str, columns: &[&str]| -> Map {
        let row = |line: &str| {
            let mut cells = line.trim().split(',');
            let name = cells.next().filter(|name| !name.is_empty())?;
            let mapped = name.strip_prefix("/dev/").and_then(|device| mapper_name(node, device));
            let name = mapped.map_or_else(|| name.to_owned(), |it| format!("/dev/mapper/{it}"));
            Some((name, columns.iter().copied().zip(cells).collect::<Map>()))
        };
        node.section(report).lines().filter_map(row).collect()
    };
    map! {
        "lvm" => map! {
            "vgs" => table("vgs", &["num_pvs", "num_lvs", "size_g", "free_g"]),
            "lvs" => table("lvs", &["vg", "size_g"]),
            "pvs" => table("pvs", &["vg", "size_g", "free_g"]),
        },
    }
}
