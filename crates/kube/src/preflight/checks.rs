//! The findings that take code to make, and so are not among the rules.

use super::{Finding, Severity};

pub struct Check {
    pub name: &'static str,
    fix: &'static str,
}

impl Check {
    pub fn finding(&self, severity: Severity, message: impl Into<String>) -> Finding {
        Finding::new(self.name, severity, message.into(), self.fix.to_owned())
    }

    pub fn blocker(&self, message: impl Into<String>) -> Finding {
        self.finding(Severity::Blocker, message)
    }

    pub fn warning(&self, message: impl Into<String>) -> Finding {
        self.finding(Severity::Warning, message)
    }
}

macro_rules! checks {
    ($($constant:ident $name:literal $fix:literal;)*) => {
        $(pub const $constant: Check = Check { name: $name, fix: $fix };)*
        pub(super) const NAMES: &[&str] = &[$($name),*];
    };
}

checks! {
    ADDON "addon"
        "save what was edited, waive this, and put the edits back after that hop. To keep an add-on \
         away, set `disabled: true` under `dns` or `proxy` in the ConfigMap kube-system/kubeadm-config";
    ALWAYS_PULL "always-pull"
        "keep the registries up until the upgrade has ended; images on the nodes do not help";
    CERTIFICATE "certificate-expiry"
        "run the playbook renew_certificates. The upgrade also renews a control plane's \
         certificates, and a kubelet rotates its own. Neither playbook renews an authority";
    CGROUP_V1 "cgroup-v1"
        "move the node to cgroup v2, or set `failCgroupV1: false` in the ConfigMap \
         kube-system/kubelet-config and add SystemVerification to `kubeadm_ignore_preflight_errors`";
    DRAIN "drain-blocked"
        "repair or move the workload, or give the consent that a drain of it needs";
    DUPLICATE_MANIFEST "duplicate-manifest"
        "compare the two files, and move the copy out of /etc/kubernetes/manifests";
    ETCD_DATA "etcd-data-dir"
        "give etcd.local.dataDir the folder that is in use, in the ConfigMap kube-system/kubeadm-config";
    ETCD "etcd-health"
        "repair or replace the member. For NOSPACE, compact and defragment etcd, then run \
         `etcdctl alarm disarm`";
    ETCD_VERSION "etcd-version"
        "bring every member to a later patch of its etcd first";
    FREE_DISK "free-disk"
        "free some space";
    HEALTH_QUERY "health-query"
        "repair what the query measures, or correct `health_prometheus`. If no series is a good \
         result, end the query with `or vector(0)`";
    IGNORED_SETTING "ignored-setting"
        "correct its name, or take it out of the kubelet's configuration";
    IMPOSSIBLE_BUDGET "impossible-budget"
        "loosen the budget or add a replica, or allow deletion with `drain_bypass_budgets`";
    KUBE_PROXY "kube-proxy-server"
        "correct `server` in kubeconfig.conf of the ConfigMap kube-system/kube-proxy, and run \
         `kubectl -n kube-system rollout restart daemonset kube-proxy`";
    KUBEADM_INPUTS "kubeadm-inputs"
        "give every run the same `kubeadm_patches_src`, `kubeadm_patches_dir` and \
         `kubeadm_upgrade_config`; `discard_manifest_edits` goes on without what an earlier run had";
    KUBELET_EDIT "kubelet-config-edit"
        "make the file agree with the ConfigMap kube-system/kubelet-config, or give the node its \
         own value in a patch; reconfigure_cluster can do either. If this is waived, kubeadm's \
         value replaces the one that runs";
    MANIFEST_DRIFT "manifest-drift"
        "if that is not meant, correct the patch or the ConfigMap";
    MANIFEST_EDIT "manifest-edit"
        "make what runs agree with the ConfigMap kube-system/kubeadm-config; \
         reconfigure_cluster can change either. If this is waived, kubeadm's value replaces the one \
         that runs";
    NOT_CHECKED "not-checked"
        "remove the cause and check again";
    NOT_REHEARSED "not-rehearsed"
        "nothing is wrong, but the copy is cut off from these. Look at them once the first control \
         plane has had its turn";
    POLICY_GRANT "pod-security-policy-rbac"
        "once Pod Security Admission has taken the policies' place, remove the rule; delete a role \
         that has no other rule, and its bindings";
    REFUSED_PATCH "refused-patch"
        "correct the patch. It changes a static pod's manifest, the kubelet's configuration or \
         CoreDNS's Deployment, in the way that its name says: +strategic, +merge or +json";
    REHEARSAL "rehearsal"
        "correct the file, flag or image that it names, and run again. Nothing was changed";
    REHEARSAL_IMPOSSIBLE "rehearsal-impossible"
        "give the node what is missing; `rehearsal_dir` names another disk, and \
         `upgrade_rehearsal: false` upgrades without a rehearsal";
    SECOND_ETCD "second-etcd"
        "take a snapshot of that etcd yourself, make sure that it is healthy, and waive this";
    SKIPPED_PATCH "skipped-patch"
        "name it TARGET[SUFFIX][+TYPE].yaml or .json, as in kube-apiserver0+json.yaml; or, if it is \
         no patch, move it out of the folder";
    UNAVAILABLE_RELEASE "unavailable-release"
        "choose a release that is on offer, or name a source that has it in \
         `kubernetes_package_repository`, `kubernetes_binaries_from` or `kubernetes_bundle`";
    UNHEALTHY "unhealthy"
        "repair these, leave them out with `health_ignore`, or tolerate what is already unhealthy \
         with `health_gate: relaxed`";
    UNKNOWN_VERSION "unknown-version"
        "use a newer refit, or read that version's changelog, add what it removes as rules of your \
         own, and waive unknown-version";
    UNREADABLE "unreadable"
        "correct the file. A chart or a kustomization must be rendered first";
}
