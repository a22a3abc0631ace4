//! A real cluster's credentials, judged by a scanner that is not ours.

use std::fs;

use super::harness::Lab;
use super::run::assert_mentions;
use crate::support::cache;

const PLAY: &str = "
- hosts: cp1
  become: true
  tasks:
    - shell: '{{ item }} | tee -a /root/printed'
      loop:
        - kubeadm token create --print-join-command
        - kubeadm init phase upload-certs --upload-certs
        - cat /etc/kubernetes/admin.conf";

impl Lab {
    /// Prints the cluster's credentials in a play, and then looks through every run of the scenario.
    pub fn assert_no_credential_is_kept(&self) {
        let play = self.folder.join("credentials.yml");
        fs::write(&play, PLAY).expect("write the play");
        let printed =
            self.start_refit(&["run"], &[&play.to_string_lossy(), "-vvv", "--stream"]).succeeds();

        let real = self.ssh("cp1", "cat /root/printed");
        let after = |label: &str| {
            let rest =
                real.split_once(label).unwrap_or_else(|| panic!("{label} was not printed")).1;
            rest.split_whitespace().next().expect("a value")
        };
        for secret in ["--token ", "Using certificate key:", "client-key-data:"].map(after) {
            let middle = &secret[secret.len() / 2..][..10];
            self.shell(&format!("! grep -rlF -e {middle} {}", self.folder.display()));
        }
        let readable =
            [after("--discovery-token-ca-cert-hash "), after("client-certificate-data:")];
        assert_mentions(&printed, &readable);

        // Its two checks of entropy take every digest and certificate for a secret.
        let report = self.shell(&format!(
            r#"cd "$REFIT_STATE_DIR/runs" && {} scan --all-files --no-verify \
               --disable-plugin Base64HighEntropyString --disable-plugin HexHighEntropyString"#,
            cache().join("venv/bin/detect-secrets").display()
        ));
        let report: serde_json::Value = serde_json::from_str(&report).expect("a report in JSON");
        assert_eq!(report["results"], serde_json::json!({}), "{:#}", report["results"]);
    }
}
