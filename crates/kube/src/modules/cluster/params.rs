//! Parameters that several cluster modules take.

use std::path::PathBuf;

use refit_config::expand_user;
use refit_module::{Context, Failure, FromParam, ParamKind, Params};
use refit_value::Value;

use crate::drain::Consent;
use crate::kubeadm::Settings;
use crate::modules::settings::given;
use crate::selector::{Choice, LabelSelector, Selection};
use crate::upgrade::{Gate, Pace};
use crate::{ADMIN_KUBECONFIG, Machine, Survey, Version};

macro_rules! parsed_params {
    ($($ty:ty: $words:literal;)*) => {$(
        impl FromParam for $ty {
            const KIND: ParamKind = ParamKind::Other($words);

            fn from_param(value: &Value) -> Option<Self> {
                value.to_string().parse().ok()
            }
        }
    )*};
}

parsed_params! {
    Version: "a Kubernetes release such as 1.33.4: all three numbers, and no suffix such as a package's -00 or -1.1";
    Gate: "after_control_plane or after_first_worker";
    Pace: "a number above zero, or a percentage such as 20%";
    LabelSelector: "a label selector, such as tier=batch,zone in (a,b)";
}

impl FromParam for Selection {
    const KIND: ParamKind = ParamKind::Other(
        "true, false, or a list whose entries are a namespace, a label selector with `=`, or a \
         dict of any of kind, namespace, name and selector",
    );

    fn from_param(value: &Value) -> Option<Self> {
        selection(value, choice)
    }

    fn absent() -> Option<Self> {
        Some(Self::default())
    }
}

/// A selection of Nodes. They have no namespace, so a bare word is a name.
pub struct Nodes(pub Selection);

impl FromParam for Nodes {
    const KIND: ParamKind = ParamKind::Other(
        "a list whose entries are a Node's name, a label selector with `=`, or a dict of name and \
         selector",
    );

    fn from_param(value: &Value) -> Option<Self> {
        let is_name =
            |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        let node = |entry: &Value| {
            let given = match entry.as_str().filter(|text| is_name(text)) {
                Some(name) => Choice { name: Some(name.to_owned()), ..Choice::default() },
                None => choice(entry)?,
            };
            let is_node = given.kind.as_ref().is_none_or(|kind| kind.eq_ignore_ascii_case("Node"));
            (is_node && given.namespace.is_none())
                .then(|| Choice { kind: Some("Node".to_owned()), ..given })
        };
        selection(value, node).filter(|_| value.to_bool() != Some(true)).map(Self)
    }

    fn absent() -> Option<Self> {
        Some(Self(Selection::default()))
    }
}

fn selection(value: &Value, choice: impl Fn(&Value) -> Option<Choice>) -> Option<Selection> {
    match value.to_bool() {
        Some(true) => Some(Selection::everything()),
        Some(false) => Some(Selection::default()),
        None => {
            // `-e NAME=[...]` gives text.
            let written = value.as_str().and_then(|text| Value::from_json(text).ok());
            let entries = written.as_ref().unwrap_or(value).one_or_many();
            entries.iter().map(choice).collect::<Option<_>>().map(Selection)
        }
    }
}

fn choice(entry: &Value) -> Option<Choice> {
    let mut choice = Choice::default();
    match entry {
        Value::Str(text) if text.contains('=') => choice.labels = Some(text.parse().ok()?),
        Value::Str(text) if text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') => {
            choice.namespace = Some(text.to_string());
        }
        Value::Map(fields) if !fields.is_empty() => {
            for (key, value) in fields.iter() {
                let text = value.to_string();
                match key.as_str()? {
                    "kind" => choice.kind = Some(text),
                    "namespace" => choice.namespace = Some(text),
                    "name" => choice.name = Some(text),
                    "selector" => choice.labels = Some(text.parse().ok()?),
                    _ => return None,
                }
            }
        }
        _ => return None,
    }
    Some(choice)
}

#[derive(Params)]
pub struct Hosts {
    /// The inventory's control planes.
    #[param(required)]
    control_planes: Vec<String>,
    /// The inventory's other nodes. A host that is in both lists is a control plane.
    workers: Vec<String>,
    /// What kubectl uses on the control planes.
    #[param(default = ADMIN_KUBECONFIG)]
    kubeconfig: String,
}

impl Hosts {
    pub fn survey(self, cx: &Context<'_>) -> Result<Survey, Failure> {
        if self.control_planes.is_empty() {
            return Err(Failure::new("the inventory has no host in the group kube_control_plane"));
        }

        let machines = |names: Vec<String>| -> Result<Vec<_>, Failure> {
            names.into_iter().map(|name| Ok(Machine { host: cx.connect(&name)?, name })).collect()
        };
        Ok(Survey::take(machines(self.control_planes)?, machines(self.workers)?, self.kubeconfig))
    }
}

#[derive(Params)]
pub struct Backups {
    /// Where the jump host keeps backups.
    dir: PathBuf,
    /// Encrypts and decrypts the copies on the jump host.
    #[param(secret)]
    password: Option<String>,
}

impl Backups {
    pub fn folder(&self) -> PathBuf {
        expand_user(&self.dir.to_string_lossy()).into()
    }

    pub fn password(&self) -> Option<&str> {
        given(self.password.as_ref())
    }
}

#[derive(Params)]
pub struct Permissions {
    /// The pods that may be evicted although no controller will start them again.
    force: Selection,
    /// The pods whose emptyDir data may be lost.
    delete_emptydir_data: Selection,
    /// The pods that are deleted when their budget refuses the eviction.
    bypass_budgets: Selection,
    /// The budgets that an operator relaxes on cordon, besides Longhorn's and CloudNativePG's.
    relaxed_budgets: Selection,
    /// Only the pods with these labels are moved.
    pod_selector: Option<LabelSelector>,
}

impl From<Permissions> for Consent {
    fn from(given: Permissions) -> Self {
        Self {
            unmanaged: given.force,
            local_data: given.delete_emptydir_data,
            bypass_budgets: given.bypass_budgets,
            relaxed_budgets: given.relaxed_budgets,
            pods: given.pod_selector.unwrap_or_default(),
            ..Self::default()
        }
    }
}

#[derive(Params)]
pub struct KubeadmFiles {
    /// A file on the jump host that holds an UpgradeConfiguration.
    config: Option<PathBuf>,
    /// A folder on the node that holds kubeadm patches.
    patches: Option<String>,
}

impl KubeadmFiles {
    pub fn settings(self, cx: &Context<'_>) -> Result<Settings, Failure> {
        let path = self.config.filter(|path| !path.as_os_str().is_empty());
        let source = path.map(|path| cx.files.source(&path)).transpose()?;
        let patches = match given(self.patches.as_ref()) {
            Some(folder) if !is_unused_by_kubespray(cx, folder)? => Some(folder.to_owned()),
            _ => None,
        };
        Ok(Settings::new(source.as_ref().map(|source| source.text()), patches)?)
    }
}

/// Kubespray's inventories name a folder of patches, which it makes only if `kubeadm_patches` lists
/// some. Any other folder that is missing may be mistyped.
fn is_unused_by_kubespray(cx: &Context<'_>, folder: &str) -> Result<bool, Failure> {
    const UNUSED: &str = "((kube_config_dir | default('/etc/kubernetes')) ~ '/patches') \
        if (kubeadm_patches | default(none)) == [] and not (kubeadm_patches_src | default('')) else ''";
    Ok(cx.variable(UNUSED)?.is_some_and(|unused| unused.as_str() == Some(folder))
        && cx.host()?.stat(folder)?.is_none())
}
