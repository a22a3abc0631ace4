# The lab has no shared storage, so the test gathers this folder from each worker.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: refit-runs
spec:
  accessModes: [ReadWriteMany]
  capacity: {storage: 1Gi}
  hostPath: {path: /srv/runs, type: Directory}
