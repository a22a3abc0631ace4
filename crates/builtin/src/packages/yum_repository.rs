use std::collections::BTreeMap;

use refit_module::{Context, Failure, Module, ModuleResult, Params, one_line};
use refit_value::{Map, Value};

use crate::files::edit::Presence;
use crate::files::shared::path::join;
use crate::files::shared::{Permissions, TextFile, split_lines};

/// Keeps a repository in a `.repo` file. Its options, such as `baseurl` and `gpgcheck`, are parameters too.
#[derive(Params)]
pub struct YumRepository {
    /// The repository's id.
    name: String,
    /// Whether it should be there.
    #[param(default = "present")]
    state: Presence,
    /// Its description, which the file calls `name`.
    description: Option<String>,
    /// The file's name, without `.repo`. By default, the id.
    file: Option<String>,
    /// The file's folder.
    #[param(default = "/etc/yum.repos.d")]
    reposdir: String,
    /// The password for the repository.
    #[param(secret)]
    password: Option<String>,
    /// The password for its proxy.
    #[param(secret)]
    proxy_password: Option<String>,
    #[param(flatten)]
    permissions: Permissions,
    #[param(rest)]
    options: Map,
}

const SWITCHES: &str = "async countme enabled enablegroups gpgcheck keepalive module_hotfixes protect \
    repo_gpgcheck s3_enabled skip_if_unavailable ssl_check_cert_permissions sslverify";
const TEXTS: &str = "bandwidth cost deltarpm_metadata_percentage deltarpm_percentage failovermethod gpgcakey \
    http_caching include ip_resolve keepcache metadata_expire metadata_expire_filter metalink mirrorlist \
    mirrorlist_expire priority proxy proxy_username retries sslcacert sslclientcert sslclientkey throttle \
    timeout ui_repoid_vars username";

refit_module::register!(YumRepository);

impl Module for YumRepository {
    const NAMES: &[&str] = &["ansible.builtin.yum_repository"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let section = if self.state == Presence::Present { self.section()? } else { String::new() };
        let folder = cx.path(&self.reposdir)?;
        if cx.host()?.stat(&folder)?.is_none() {
            return Err(Failure::new(format!("Repo directory '{folder}' does not exist.")));
        }
        let name = format!("{}.repo", self.file.as_ref().unwrap_or(&self.name));
        let file = TextFile::edit(cx, &join(&folder, &name), |mut file| {
            let mut lines = split_lines(&file.text);
            let start = lines
                .iter()
                .position(|line| line.trim() == format!("[{}]", self.name))
                .unwrap_or(lines.len());
            let end = (start + 1..lines.len())
                .find(|&at| lines[at].starts_with('['))
                .unwrap_or(lines.len());
            lines.drain(start..end);
            let rest = lines.concat();
            let is_current =
                file.text.contains(&section) && file.text.len() == rest.len() + section.len();
            let gap = if rest.is_empty() || rest.ends_with('\n') { "" } else { "\n" };
            let text = if is_current { file.text.clone() } else { format!("{rest}{gap}{section}") };
            if text.trim().is_empty() {
                file.remove(cx)?;
            } else {
                file.save(cx, &text, &self.permissions.clone().into())?;
            }
            Ok(file.file)
        })?;
        Ok(file
            .bare_outcome(cx)
            .returning_diff()
            .with("repo", self.name)
            .with("state", self.state.as_str()))
    }
}

impl YumRepository {
    fn section(&self) -> Result<String, Failure> {
        let given = self.options.named().filter(|(_, value)| !value.is_null());
        let mut options = given
            .map(|(name, value)| option(name, value))
            .collect::<Result<BTreeMap<_, _>, _>>()?;
        if !["baseurl", "metalink", "mirrorlist"].iter().any(|name| options.contains_key(name)) {
            return Err(Failure::new(
                "state is present but any of the following are missing: baseurl, mirrorlist, metalink",
            ));
        }
        if self.description.is_none() {
            return Err(Failure::new(
                "state is present but all of the following are missing: description",
            ));
        }
        for (name, value) in [
            ("name", &self.description),
            ("password", &self.password),
            ("proxy_password", &self.proxy_password),
        ] {
            options.extend(value.clone().map(|value| (name, value)));
        }
        one_line("name", &self.name)?;
        let lines = options
            .iter()
            .map(|(name, value)| format!("{name} = {}\n", value.replace('\n', "\n\t")));
        Ok(format!("[{}]\n{}\n", self.name, lines.collect::<Vec<_>>().concat()))
    }
}

/// An option as the file spells it.
fn option<'a>(name: &'a str, value: &Value) -> Result<(&'a str, String), Failure> {
    let name = match name {
        "excludepkgs" => "exclude",
        "ca_cert" => "sslcacert",
        "client_cert" => "sslclientcert",
        "client_key" => "sslclientkey",
        "validate_certs" => "sslverify",
        name => name,
    };
    let joined = |separator| {
        value.one_or_many().iter().map(Value::to_string).collect::<Vec<_>>().join(separator)
    };
    let is_among = |list: &str| list.split(' ').any(|known| known == name);
    let text = match (name, value.to_bool()) {
        ("baseurl" | "gpgkey", _) => joined("\n"),
        ("exclude" | "includepkgs", _) => joined(" "),
        (_, Some(is_on)) if is_among(SWITCHES) => u8::from(is_on).to_string(),
        _ if is_among(SWITCHES) => {
            return Err(Failure::new(format!("value of {name} must be a boolean, got: {value}")));
        }
        _ if is_among(TEXTS) => value.to_string(),
        _ => {
            return Err(Failure::new(format!(
                "Unsupported parameters for (yum_repository) module: {name}."
            )));
        }
    };
    Ok((name, text))
}
