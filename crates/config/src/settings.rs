//! The table of the settings that refit honours.

use std::path::PathBuf;

use refit_value::source::Diagnostic;
use refit_value::yaml::DuplicateKeys;
use refit_value::{Map, Value};

use super::origin::{Origins, Raw};
use super::parse::{Setting, inventory_sources};
use super::{AnsibleVersion, GalaxyServer};

/// A row is `field: Type = "default", "NAME", "places"`, with the places as [`Origins::find`]
/// takes them, and then a parser if the type's own will not do.
macro_rules! settings {
    (@parser) => { Setting::parse };
    (@parser $parser:path) => { $parser };
    ($($(#[$doc:meta])* $field:ident: $type:ty = $default:literal, $name:literal, $places:literal $(, $parser:path)?;)*) => {
        #[derive(Clone)]
        pub struct Config {
            $($(#[$doc])* pub $field: $type,)*
            /// The configuration file in use.
            pub file: Option<PathBuf>,
            pub warnings: Vec<Diagnostic>,
            /// Those that only matter to an install of roles.
            pub galaxy_warnings: Vec<Diagnostic>,
            /// Those of `server_list`. A mistake in them stops only an install.
            pub galaxy_servers: Result<Vec<GalaxyServer>, Diagnostic>,
            pub(super) values: Map,
        }

        impl Config {
            pub(super) fn read(origins: &mut Origins) -> Result<Self, Diagnostic> {
                let mut values = Map::new();
                Ok(Self {
                    $($field: read(origins, [$default, $name, $places], &mut values, settings!(@parser $($parser)?))?,)*
                    file: None,
                    warnings: Vec::new(),
                    galaxy_warnings: Vec::new(),
                    galaxy_servers: Ok(Vec::new()),
                    values,
                })
            }
        }
    };
}

fn read<T: Setting>(
    origins: &mut Origins,
    [default, name, places]: [&str; 3],
    values: &mut Map,
    parse: fn(&Raw, &mut Vec<Diagnostic>) -> Result<T, Diagnostic>,
) -> Result<T, Diagnostic> {
    let setting = parse(&origins.find_or(places, default), &mut origins.warnings)?;
    values.set(name, setting.to_value());
    Ok(setting)
}

settings! {
    home: PathBuf = "~/.ansible", "ANSIBLE_HOME", "HOME home";
    playbook_dir: Option<PathBuf> = "", "PLAYBOOK_DIR", "PLAYBOOK_DIR playbook_dir";
    roles_path: Vec<PathBuf> = "$ANSIBLE_HOME/roles:/usr/share/ansible/roles:/etc/ansible/roles", "DEFAULT_ROLES_PATH", "ROLES_PATH roles_path";
    collections_path: Vec<PathBuf> = "$ANSIBLE_HOME/collections:/usr/share/ansible/collections", "COLLECTIONS_PATHS", "COLLECTIONS_PATH COLLECTIONS_PATHS collections_path collections_paths";
    collections_scan_sys_path: bool = "yes", "COLLECTIONS_SCAN_SYS_PATH", "COLLECTIONS_SCAN_SYS_PATH collections_scan_sys_path";
    library: Vec<PathBuf> = "$ANSIBLE_HOME/plugins/modules:/usr/share/ansible/plugins/modules", "DEFAULT_MODULE_PATH", "LIBRARY library";
    module_utils: Vec<PathBuf> = "$ANSIBLE_HOME/plugins/module_utils:/usr/share/ansible/plugins/module_utils", "DEFAULT_MODULE_UTILS_PATH", "MODULE_UTILS module_utils";
    action_plugins: Vec<PathBuf> = "$ANSIBLE_HOME/plugins/action:/usr/share/ansible/plugins/action", "DEFAULT_ACTION_PLUGIN_PATH", "ACTION_PLUGINS action_plugins";
    filter_plugins: Vec<PathBuf> = "$ANSIBLE_HOME/plugins/filter:/usr/share/ansible/plugins/filter", "DEFAULT_FILTER_PLUGIN_PATH", "FILTER_PLUGINS filter_plugins";
    lookup_plugins: Vec<PathBuf> = "$ANSIBLE_HOME/plugins/lookup:/usr/share/ansible/plugins/lookup", "DEFAULT_LOOKUP_PLUGIN_PATH", "LOOKUP_PLUGINS lookup_plugins";
    test_plugins: Vec<PathBuf> = "$ANSIBLE_HOME/plugins/test:/usr/share/ansible/plugins/test", "DEFAULT_TEST_PLUGIN_PATH", "TEST_PLUGINS test_plugins";
    galaxy_server_list: Vec<String> = "", "GALAXY_SERVER_LIST", "GALAXY_SERVER_LIST galaxy.server_list";
    galaxy_server: String = "https://galaxy.ansible.com", "GALAXY_SERVER", "GALAXY_SERVER galaxy.server";
    galaxy_token_path: PathBuf = "$ANSIBLE_HOME/galaxy_token", "GALAXY_TOKEN_PATH", "GALAXY_TOKEN_PATH galaxy.token_path";
    galaxy_ignore_certs: bool = "no", "GALAXY_IGNORE_CERTS", "GALAXY_IGNORE galaxy.ignore_certs";
    /// Seconds.
    galaxy_timeout: u32 = "60", "GALAXY_SERVER_TIMEOUT", "GALAXY_SERVER_TIMEOUT galaxy.server_timeout";
    /// What playbooks are told. Many that test it refuse 2.19, and refit accepts all that 2.18 does.
    ansible_version: AnsibleVersion = "2.18.9", "REFIT_ANSIBLE_VERSION", "$REFIT_ANSIBLE_VERSION refit.ansible_version";

    inventory: Vec<String> = "/etc/ansible/hosts", "DEFAULT_HOST_LIST", "INVENTORY inventory", inventory_sources;
    inventory_enabled: Vec<String> = "host_list, script, auto, yaml, ini, toml", "INVENTORY_ENABLED", "INVENTORY_ENABLED inventory.enable_plugins";
    inventory_plugins: Vec<PathBuf> = "$ANSIBLE_HOME/plugins/inventory:/usr/share/ansible/plugins/inventory", "DEFAULT_INVENTORY_PLUGIN_PATH", "INVENTORY_PLUGINS inventory_plugins";
    vars_plugins: Vec<PathBuf> = "$ANSIBLE_HOME/plugins/vars:/usr/share/ansible/plugins/vars", "DEFAULT_VARS_PLUGIN_PATH", "VARS_PLUGINS vars_plugins";
    vars_plugins_enabled: Vec<String> = "host_group_vars", "VARIABLE_PLUGINS_ENABLED", "VARS_ENABLED vars_plugins_enabled";
    run_vars_plugins: VarsTiming = "demand", "RUN_VARS_PLUGINS", "RUN_VARS_PLUGINS run_vars_plugins";
    host_group_vars_stage: Option<VarsStage> = "", "stage", "VARS_PLUGIN_STAGE vars_host_group_vars.stage";
    inventory_ignore_extensions: Vec<String> = ".pyc, .pyo, .swp, .bak, ~, .rpm, .md, .txt, .rst, .orig, .cfg, .retry", "INVENTORY_IGNORE_EXTS", "INVENTORY_IGNORE inventory.ignore_extensions inventory_ignore_extensions";
    inventory_ignore_patterns: Vec<String> = "", "INVENTORY_IGNORE_PATTERNS", "INVENTORY_IGNORE_REGEX inventory.ignore_patterns inventory_ignore_patterns";
    inventory_any_unparsed_is_failed: Switch = "", "INVENTORY_ANY_UNPARSED_IS_FAILED", "INVENTORY_ANY_UNPARSED_IS_FAILED inventory.any_unparsed_is_failed";
    inventory_unparsed_is_failed: bool = "no", "INVENTORY_UNPARSED_IS_FAILED", "INVENTORY_UNPARSED_FAILED inventory.unparsed_is_failed";
    inventory_unparsed_warning: bool = "yes", "INVENTORY_UNPARSED_WARNING", "INVENTORY_UNPARSED_WARNING inventory.inventory_unparsed_warning";
    inventory_export: bool = "no", "INVENTORY_EXPORT", "INVENTORY_EXPORT inventory.export";
    host_pattern_mismatch: PatternMismatch = "warning", "HOST_PATTERN_MISMATCH", "HOST_PATTERN_MISMATCH inventory.host_pattern_mismatch";
    force_valid_group_names: GroupNames = "never", "TRANSFORM_INVALID_GROUP_CHARS", "TRANSFORM_INVALID_GROUP_CHARS force_valid_group_names";
    yaml_extensions: Vec<String> = ".yml, .yaml, .json", "YAML_FILENAME_EXTENSIONS", "YAML_FILENAME_EXT yaml_valid_extensions";

    /// Unset unless the user chose a number: Ansible's default of 5 exists because it forks.
    forks: Option<usize> = "", "DEFAULT_FORKS", "FORKS forks";
    connection_plugins: Vec<PathBuf> = "$ANSIBLE_HOME/plugins/connection:/usr/share/ansible/plugins/connection", "DEFAULT_CONNECTION_PLUGIN_PATH", "CONNECTION_PLUGINS connection_plugins";
    transport: String = "ssh", "DEFAULT_TRANSPORT", "TRANSPORT transport";
    remote_user: Option<String> = "", "DEFAULT_REMOTE_USER", "REMOTE_USER remote_user";
    remote_port: Option<u16> = "", "DEFAULT_REMOTE_PORT", "REMOTE_PORT remote_port";
    private_key_file: Option<PathBuf> = "", "DEFAULT_PRIVATE_KEY_FILE", "PRIVATE_KEY_FILE private_key_file";
    /// Seconds to wait for a connection.
    timeout: u32 = "10", "DEFAULT_TIMEOUT", "SSH_TIMEOUT TIMEOUT ssh_connection.timeout timeout";
    host_key_checking: bool = "yes", "HOST_KEY_CHECKING", "SSH_HOST_KEY_CHECKING HOST_KEY_CHECKING ssh_connection.host_key_checking host_key_checking";
    /// A path on the node, so `~` is left as it is.
    remote_tmp: Option<String> = "", "remote_tmp", "REMOTE_TMP REMOTE_TEMP remote_tmp";
    ssh_args: Option<String> = "", "ssh_args", "SSH_ARGS ssh_connection.ssh_args";
    ssh_common_args: Option<String> = "", "ssh_common_args", "SSH_COMMON_ARGS ssh_connection.ssh_common_args";
    ssh_extra_args: Option<String> = "", "ssh_extra_args", "SSH_EXTRA_ARGS ssh_connection.ssh_extra_args";
    ssh_executable: String = "ssh", "ssh_executable", "SSH_EXECUTABLE ssh_connection.ssh_executable";
    ssh_retries: u32 = "0", "reconnection_retries", "SSH_RETRIES ssh_connection.retries connection.retries";
    docker_extra_args: Option<String> = "", "docker_extra_args", "docker_connection.extra_cli_args";
    docker_timeout: Option<u32> = "", "container_timeout", "DOCKER_TIMEOUT docker_connection.timeout";
    docker_working_dir: Option<String> = "", "working_dir", "DOCKER_WORKING_DIR docker_connection.working_dir";
    docker_privileged: bool = "no", "privileged", "DOCKER_PRIVILEGED docker_connection.privileged";
    podman_extra_args: Option<String> = "", "podman_extra_args", "PODMAN_EXTRA_ARGS podman_extra_args";
    podman_executable: String = "podman", "podman_executable", "PODMAN_EXECUTABLE";
    ask_pass: bool = "no", "DEFAULT_ASK_PASS", "ASK_PASS ask_pass";
    connection_password_file: Option<PathBuf> = "", "CONNECTION_PASSWORD_FILE", "CONNECTION_PASSWORD_FILE connection_password_file";
    interpreter_python: String = "auto", "INTERPRETER_PYTHON", "PYTHON_INTERPRETER interpreter_python";

    r#become: bool = "no", "DEFAULT_BECOME", "BECOME privilege_escalation.become";
    become_method: String = "sudo", "DEFAULT_BECOME_METHOD", "BECOME_METHOD privilege_escalation.become_method";
    become_user: String = "root", "DEFAULT_BECOME_USER", "BECOME_USER privilege_escalation.become_user";
    become_exe: Option<String> = "", "DEFAULT_BECOME_EXE", "BECOME_EXE privilege_escalation.become_exe";
    become_flags: Option<String> = "", "DEFAULT_BECOME_FLAGS", "BECOME_FLAGS privilege_escalation.become_flags";
    become_ask_pass: bool = "no", "DEFAULT_BECOME_ASK_PASS", "BECOME_ASK_PASS privilege_escalation.become_ask_pass";
    become_password: Option<String> = "", "become_pass", "SUDO_PASS BECOME_PASS sudo_become_plugin.password";
    become_password_file: Option<PathBuf> = "", "BECOME_PASSWORD_FILE", "BECOME_PASSWORD_FILE become_password_file";

    ask_vault_pass: bool = "no", "DEFAULT_ASK_VAULT_PASS", "ASK_VAULT_PASS ask_vault_pass";
    vault_password_file: Option<PathBuf> = "", "DEFAULT_VAULT_PASSWORD_FILE", "VAULT_PASSWORD_FILE vault_password_file";
    vault_identity: String = "default", "DEFAULT_VAULT_IDENTITY", "VAULT_IDENTITY vault_identity";
    vault_identity_list: Vec<String> = "", "DEFAULT_VAULT_IDENTITY_LIST", "VAULT_IDENTITY_LIST vault_identity_list";
    vault_id_match: bool = "no", "DEFAULT_VAULT_ID_MATCH", "VAULT_ID_MATCH vault_id_match";
    vault_encrypt_identity: Option<String> = "", "DEFAULT_VAULT_ENCRYPT_IDENTITY", "VAULT_ENCRYPT_IDENTITY vault_encrypt_identity";
    vault_encrypt_salt: Option<String> = "", "VAULT_ENCRYPT_SALT", "VAULT_ENCRYPT_SALT vault_encrypt_salt";
    editor: String = "vi", "EDITOR", "EDITOR $EDITOR editor";

    gathering: Gathering = "implicit", "DEFAULT_GATHERING", "GATHERING gathering";
    facts_modules: Vec<String> = "smart", "FACTS_MODULES", "FACTS_MODULES facts_modules";
    fact_caching: String = "memory", "CACHE_PLUGIN", "CACHE_PLUGIN fact_caching";
    cache_plugins: Vec<PathBuf> = "$ANSIBLE_HOME/plugins/cache:/usr/share/ansible/plugins/cache", "DEFAULT_CACHE_PLUGIN_PATH", "CACHE_PLUGINS cache_plugins";
    fact_caching_connection: Option<PathBuf> = "", "CACHE_PLUGIN_CONNECTION", "CACHE_PLUGIN_CONNECTION fact_caching_connection";
    fact_caching_prefix: Option<String> = "", "CACHE_PLUGIN_PREFIX", "CACHE_PLUGIN_PREFIX fact_caching_prefix";
    /// Seconds; 0 keeps facts for ever.
    fact_caching_timeout: u64 = "86400", "CACHE_PLUGIN_TIMEOUT", "CACHE_PLUGIN_TIMEOUT fact_caching_timeout";
    inject_facts_as_vars: bool = "yes", "INJECT_FACTS_AS_VARS", "INJECT_FACT_VARS inject_facts_as_vars";

    hash_behaviour: HashBehaviour = "replace", "DEFAULT_HASH_BEHAVIOUR", "HASH_BEHAVIOUR hash_behaviour";
    duplicate_dict_key: DuplicateKeys = "warn", "DUPLICATE_YAML_DICT_KEY", "DUPLICATE_YAML_DICT_KEY duplicate_dict_key";
    private_role_vars: Switch = "", "DEFAULT_PRIVATE_ROLE_VARS", "PRIVATE_ROLE_VARS private_role_vars";
    force_handlers: bool = "no", "DEFAULT_FORCE_HANDLERS", "FORCE_HANDLERS force_handlers";
    any_errors_fatal: bool = "no", "ANY_ERRORS_FATAL", "ANY_ERRORS_FATAL any_errors_fatal";
    error_on_missing_handler: bool = "yes", "ERROR_ON_MISSING_HANDLER", "ERROR_ON_MISSING_HANDLER error_on_missing_handler";
    /// Seconds; 0 is no limit.
    task_timeout: u32 = "0", "TASK_TIMEOUT", "TASK_TIMEOUT task_timeout";
    executable: String = "/bin/sh", "DEFAULT_EXECUTABLE", "EXECUTABLE executable";
    module_name: String = "command", "DEFAULT_MODULE_NAME", "module_name";
    module_args: Option<String> = "", "DEFAULT_MODULE_ARGS", "MODULE_ARGS module_args";
    strategy: String = "linear", "DEFAULT_STRATEGY", "STRATEGY strategy";
    ansible_managed: String = "Ansible managed", "DEFAULT_MANAGED_STR", "ansible_managed";
    tags_run: Vec<String> = "", "TAGS_RUN", "RUN_TAGS tags.run";
    tags_skip: Vec<String> = "", "TAGS_SKIP", "SKIP_TAGS tags.skip";

    no_log: bool = "no", "DEFAULT_NO_LOG", "NO_LOG no_log";
    diff_always: bool = "no", "DIFF_ALWAYS", "DIFF_ALWAYS diff.always";
    verbosity: u8 = "0", "DEFAULT_VERBOSITY", "VERBOSITY verbosity";
    display_skipped_hosts: bool = "yes", "DISPLAY_SKIPPED_HOSTS", "DISPLAY_SKIPPED_HOSTS display_skipped_hosts";
    display_ok_hosts: bool = "yes", "display_ok_hosts", "DISPLAY_OK_HOSTS display_ok_hosts";
    callback_result_format: ResultFormat = "json", "result_format", "CALLBACK_RESULT_FORMAT callback_result_format";
    display_failed_stderr: bool = "no", "display_failed_stderr", "DISPLAY_FAILED_STDERR display_failed_stderr";
    verbose_to_stderr: bool = "no", "VERBOSE_TO_STDERR", "VERBOSE_TO_STDERR verbose_to_stderr";
    callback_format_pretty: Option<bool> = "", "pretty_results", "CALLBACK_FORMAT_PRETTY callback_format_pretty";
    callback_result_indentation: u8 = "4", "result_indentation", "CALLBACK_RESULT_INDENTATION callback_result_indentation";
    callback_result_yaml_line_width: LineWidth = "default", "result_yaml_line_width", "CALLBACK_YAML_LINE_WIDTH callback_result_yaml_line_width";
    display_included_hosts: bool = "yes", "display_included_hosts", "DISPLAY_INCLUDED_HOSTS display_included_hosts";
    show_custom_stats: bool = "no", "SHOW_CUSTOM_STATS", "SHOW_CUSTOM_STATS show_custom_stats";
    nocolor: bool = "no", "ANSIBLE_NOCOLOR", "NOCOLOR nocolor";
    force_color: bool = "no", "ANSIBLE_FORCE_COLOR", "FORCE_COLOR force_color";
    log_path: Option<PathBuf> = "", "DEFAULT_LOG_PATH", "LOG_PATH log_path";
    retry_files_enabled: bool = "no", "RETRY_FILES_ENABLED", "RETRY_FILES_ENABLED retry_files_enabled";
    retry_files_save_path: Option<PathBuf> = "", "RETRY_FILES_SAVE_PATH", "RETRY_FILES_SAVE_PATH retry_files_save_path";
    stdout_callback: String = "default", "DEFAULT_STDOUT_CALLBACK", "STDOUT_CALLBACK stdout_callback";
    callbacks_enabled: Vec<String> = "", "CALLBACKS_ENABLED", "CALLBACKS_ENABLED callbacks_enabled";
    callback_plugins: Vec<PathBuf> = "$ANSIBLE_HOME/plugins/callback:/usr/share/ansible/plugins/callback", "DEFAULT_CALLBACK_PLUGIN_PATH", "CALLBACK_PLUGINS callback_plugins";
    bin_ansible_callbacks: bool = "no", "DEFAULT_LOAD_CALLBACK_PLUGINS", "LOAD_CALLBACK_PLUGINS bin_ansible_callbacks";
    /// Seconds for one call of a callback plugin; 0 is no limit.
    callback_timeout: u32 = "60", "callback_timeout", "$REFIT_CALLBACK_TIMEOUT refit.callback_timeout";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gathering {
    /// Unless a play says `gather_facts: false`.
    Implicit,
    /// Only if a play says `gather_facts: true`.
    Explicit,
    /// As `Implicit`, but not again for a host whose facts are known.
    Smart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HashBehaviour {
    Replace,
    Merge,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ResultFormat {
    #[default]
    Json,
    Yaml,
}

/// Where the lines of a result in YAML are folded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineWidth {
    Usual,
    Unlimited,
    Terminal,
}

/// What a host pattern that matches nothing causes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatternMismatch {
    Warning,
    Error,
    Ignore,
}

/// Whether characters that a variable's name cannot hold become `_` in a group's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupNames {
    Keep,
    KeepSilently,
    Replace,
    ReplaceSilently,
}

/// A setting that is off by default, but means more when the user turns it off.
#[derive(Clone, Copy, Debug)]
pub struct Switch(pub Option<bool>);

impl Setting for Switch {
    fn parse(raw: &Raw, warnings: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
        Setting::parse(raw, warnings).map(Self)
    }

    fn to_value(&self) -> Value {
        self.0.unwrap_or(false).into()
    }
}

/// When the vars plugins run that have no stage of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VarsTiming {
    Demand,
    Start,
}

/// Whether a vars plugin runs when the inventory is read, when a task needs variables, or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VarsStage {
    Inventory,
    Task,
    All,
}

macro_rules! choices {
    ($($type:ty { $($word:literal => $variant:ident),* })*) => {$(
        impl Setting for $type {
            fn parse(raw: &Raw, _: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
                match raw.text.as_str() {
                    $($word => Ok(Self::$variant),)*
                    _ => Err(raw.expected(&format!("one of {}", [$($word),*].join(", ")))),
                }
            }

            fn to_value(&self) -> Value {
                let mut words = [$(($word, Self::$variant)),*].into_iter();
                words.find(|(_, choice)| choice == self).map(|(word, _)| word).into()
            }
        }
    )*};
}

choices! {
    Gathering { "implicit" => Implicit, "explicit" => Explicit, "smart" => Smart }
    HashBehaviour { "replace" => Replace, "merge" => Merge }
    ResultFormat { "json" => Json, "yaml" => Yaml }
    LineWidth { "default" => Usual, "no-break" => Unlimited, "terminal-width" => Terminal }
    PatternMismatch { "warning" => Warning, "error" => Error, "ignore" => Ignore }
    GroupNames { "never" => Keep, "ignore" => KeepSilently, "always" => Replace, "silently" => ReplaceSilently }
    VarsTiming { "demand" => Demand, "start" => Start }
    VarsStage { "inventory" => Inventory, "task" => Task, "all" => All }
    DuplicateKeys { "warn" => Warn, "error" => Error, "ignore" => Ignore }
}
