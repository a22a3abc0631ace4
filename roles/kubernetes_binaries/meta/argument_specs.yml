argument_specs:
  main:
    short_description: The same as prove
  prove:
    short_description: Download kubeadm, kubelet and kubectl of all kubernetes_hops, and install nothing
  start:
    short_description: Begin the downloads in the background, for prove to finish
    options:
      kubernetes_needs_kubeadm_now:
        type: bool
        description: Download the kubeadms before going on.
  look_up:
    short_description: Add the kubernetes_hops that cannot be had to the next preflight report, and download nothing
  versions:
    short_description: Set kubernetes_versions_on_offer to the releases that this node can get
    options:
      kubernetes_minors:
        type: list
        description: The minor versions to look at, such as "1.33".
  stage:
    short_description: Put a release's kubeadm beside the installed one
    options: &hop
      kubernetes_hop:
        type: raw
        description: The release. By default kubernetes_version.
  install_kubeadm:
    short_description: Point the package repository at a release, and install its kubeadm
    options: *hop
  install_kubelet:
    short_description: Install a release's kubelet and kubectl, and restart nothing
    options: *hop
  clean:
    short_description: Remove what prove downloaded
