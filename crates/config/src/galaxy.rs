//! `server_list`, and the sections that it names.

use refit_value::source::Diagnostic;

use super::origin::Origins;
use super::{Config, unhonoured};

/// Only the first server is asked. One that wants a token refuses, and the next might then hand
/// out a stranger's package of the same name.
pub fn choose_server(config: &mut Config, origins: &Origins<'_>) {
    let mut warnings = unhonoured::report(origins, unhonoured::OF_GALAXY);
    if let Some((first, others)) = config.galaxy_server_list.split_first() {
        let setting = |key: &str| {
            let variable = format!("GALAXY_SERVER_{first}_{key}").to_uppercase();
            origins.find(&format!("{variable} galaxy_server.{first}.{key}"))
        };
        config.galaxy_server = setting("url").map_or_else(|| first.clone(), |url| url.text);
        let unused = ["token", "username", "password", "auth_url", "validate_certs", "timeout"];
        warnings.extend(unused.into_iter().filter_map(setting).map(unhonoured::warning));
        if !others.is_empty() {
            let message = format!("of `server_list`, refit asks only {first}");
            warnings.push(Diagnostic::warning(message).help("choose another with --server"));
        }
    }
    config.galaxy_warnings = warnings;
}
