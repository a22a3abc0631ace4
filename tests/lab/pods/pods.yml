# What play.yml connects to, and an account that may do only that.
apiVersion: v1
kind: Namespace
metadata: { name: boxes }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: visitor, namespace: boxes }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: visitor, namespace: boxes }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit }
subjects:
  - { kind: ServiceAccount, name: visitor, namespace: boxes }
---
apiVersion: v1
kind: Pod
metadata: { name: box, namespace: boxes }
spec:
  serviceAccountName: visitor
  terminationGracePeriodSeconds: 0
  tolerations: [{ operator: Exists }]
  containers:
    - name: plain
      image: registry.lab:5000/lab/web:1
      # The image links only a few of BusyBox's programs.
      command: &idle
        - /bin/sh
        - -c
        - busybox mkdir -p /dev/shm/$NAME; busybox --install -s /dev/shm/$NAME; trap exit TERM; sleep 1d & wait
      env:
        - { name: NAME, value: plain }
        - { name: PATH, value: "/bin:/dev/shm/plain" }
    - name: sealed
      image: registry.lab:5000/lab/web:1
      command: *idle
      env:
        - { name: NAME, value: sealed }
        - { name: PATH, value: "/bin:/dev/shm/sealed" }
      securityContext: { readOnlyRootFilesystem: true, runAsUser: 1000 }
