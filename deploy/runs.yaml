# Keeps the run folders of all slices, so that `refit report` can merge them.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: refit-runs
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 1Gi
