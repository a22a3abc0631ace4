//! `-i web1,web2:2222,`

use refit_value::Map;
use refit_value::source::Diagnostic;

use super::Builder;
use crate::graph::UNGROUPED;
use crate::split_port;

/// Ranges are expanded only `with_ranges`, as Ansible's `advanced_host_list` does.
pub fn read(list: &str, with_ranges: bool, builder: &mut Builder) -> Result<(), Diagnostic> {
    for written in list.split(',').map(str::trim).filter(|host| !host.is_empty()) {
        // A range without an end is part of the name.
        if with_ranges && !written.contains(":]") {
            builder.hosts(written, UNGROUPED, &Map::new())?;
        } else {
            let address = split_port(written).filter(|(name, _)| !name.contains('['));
            let (name, port) = address.unwrap_or((written, None));
            builder.host(name, port, UNGROUPED)?;
        }
    }
    Ok(())
}
