# Runs site.yml once, in three slices. docs/slices.md says what to create first.
apiVersion: batch/v1
kind: Job
metadata:
  name: refit
spec:
  completionMode: Indexed
  # These two and SLICES below are the same number. A lower parallelism runs the slices in turns.
  completions: 3
  parallelism: 3
  # A slice that fails is not run again, and does not stop the others.
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      # After TERM, refit lets the running tasks finish.
      terminationGracePeriodSeconds: 900
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: refit
          image: registry.example.com/refit:0.1.0
          # Kubernetes counts from 0, and --slice from 1.
          command: [sh, -c, 'exec refit "$@" --slice "$((JOB_COMPLETION_INDEX + 1))/$SLICES"', sh]
          args: [run, site.yml, -i, inventory]
          workingDir: /project
          env:
            - {name: SLICES, value: "3"}
            - name: JOB_NAME
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/job-name']"}
            - {name: REFIT_STATE_DIR, value: /runs/$(JOB_NAME)}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: project, mountPath: /project, readOnly: true}
            - {name: ssh, mountPath: /home/refit/.ssh, readOnly: true}
            - {name: runs, mountPath: /runs}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: project, configMap: {name: refit-project}}
        - {name: ssh, secret: {secretName: refit-ssh, defaultMode: 0440}}
        - {name: runs, persistentVolumeClaim: {claimName: refit-runs}}
        - {name: tmp, emptyDir: {}}
