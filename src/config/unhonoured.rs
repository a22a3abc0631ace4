//! Settings that would change a run under Ansible, and that refit does not follow.
//!
//! Settings that only tune Ansible's own speed or looks, such as `pipelining`, are not listed.

use super::origin::Origins;
use crate::source::Diagnostic;
use crate::value::Value;

/// Where each is set, and the value that describes what refit does in any case.
const UNHONOURED: &[(&str, &str)] = &[
    ("allow_unsafe_lookups", "no"),
    ("BECOME_ALLOW_SAME_USER privilege_escalation.become_allow_same_user", "no"),
    ("BECOME_PLUGINS become_plugins", ""),
    ("CONNECTION_PLUGINS connection_plugins", ""),
    ("ENABLE_TASK_DEBUGGER enable_task_debugger", "no"),
    ("ERROR_ON_UNDEFINED_VARS error_on_undefined_vars", "yes"),
    ("FACTS_MODULES facts_modules", "smart"),
    ("INVALID_TASK_ATTRIBUTE_FAILED invalid_task_attribute_failed", "yes"),
    ("JINJA2_EXTENSIONS jinja2_extensions", ""),
    ("NULL_REPRESENTATION null_representation", ""),
    ("PKCS11_PROVIDER ssh_connection.pkcs11_provider", ""),
    ("PLAYBOOK_VARS_ROOT playbook_vars_root", "top"),
    ("plugin_filters_cfg", ""),
    ("PRECEDENCE precedence", ""),
    ("PRIVATE_KEY", ""),
    ("SSH_AGENT connection.ssh_agent", "none"),
    ("SU su", "no"),
    ("SUDO_EXE sudo_become_plugin.executable", "sudo"),
    ("SUDO_FLAGS sudo_become_plugin.flags", "-H -S -n"),
    ("SUDO_USER sudo_become_plugin.user", "root"),
    ("SU_USER su_become_plugin.user", "root"),
    ("VARS_ENABLED vars_plugins_enabled", "host_group_vars"),
    ("VARS_PLUGINS vars_plugins", ""),
];

pub fn report(origins: &mut Origins) {
    for (places, ours) in UNHONOURED {
        let Some(raw) = origins.find(places) else { continue };
        let switch = Value::from(*ours).to_bool();
        if raw.text == *ours || (switch.is_some() && switch == Value::from(&raw.text).to_bool()) {
            continue;
        }
        let message = format!("refit does not honour the setting `{}`", raw.name);
        origins.warnings.push(raw.locate(Diagnostic::warning(message)));
    }
}
