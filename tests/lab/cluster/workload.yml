apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: web }
      containers:
        - name: web
          image: "@REGISTRY@/lab/web:1"
          readinessProbe:
            httpGet: { port: 8080 }
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 1
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  clusterIP: "@ADDRESS@"
  selector: { app: web }
  ports:
    - port: 80
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: web
spec:
  minAvailable: 1
  selector:
    matchLabels: { app: web }
