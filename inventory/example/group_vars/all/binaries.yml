# docs/binaries.md describes every variable. With none set, each node uses the apt, dnf or zypper
# repository that it has, switched to each hop's minor.

# Another package repository:
# kubernetes_package_repository: https://mirror.example.com/kubernetes/v{minor}/deb/

# Plain binaries with checksums, from a URL or a folder on the jump host:
# kubernetes_binaries_from: https://mirror.example.com/kubernetes/release

# An air-gap bundle, made by make_k8s_bundle:
# kubernetes_bundle: /srv/k8s-1.34.3.tar
