# These names and files exist only under `tests/lab/lab exec`. See docs/lab.md.
ansible_user: ops
ansible_ssh_private_key_file: /var/lib/refit-lab/keys/ops

registry_overrides:
  registry.k8s.io: upstream.lab:5000
local_registry: registry.lab:5000
insecure_registries:
  - upstream.lab:5000
  - registry.lab:5000

backup_dir: /var/lib/refit-lab/backups
