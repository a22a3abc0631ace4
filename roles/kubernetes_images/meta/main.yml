dependencies:
  - kubernetes_release
