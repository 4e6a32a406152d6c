# Three independent nodes, and the settings file that names them.
apiVersion: v1
kind: ConfigMap
metadata:
  name: redlock
data:
  redlock.conf: |
    locks-0.locks:6379
    locks-1.locks:6379
    locks-2.locks:6379
---
apiVersion: v1
kind: Service
metadata:
  name: locks
spec:
  clusterIP: None
  # Holders must reach a restarted node at once, to put their keys back.
  publishNotReadyAddresses: true
  selector: {app: locks}
  ports:
    - {name: redis, port: 6379}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: locks
spec:
  serviceName: locks
  replicas: 3
  # They start together. Updates still go one at a time.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: locks}
  template:
    metadata:
      labels: {app: locks}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: locks}
      containers:
        - name: redis
          image: redis:7
          # The log on disk keeps cooldowns through a restart.
          args: [--appendonly, "yes", --maxmemory-policy, noeviction]
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            # The pause before the next node may go. Keep it above the longest ttl.
            initialDelaySeconds: 60
            exec:
              command: [redis-cli, -e, ping]
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: locks
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: locks}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: locks
spec:
  podSelector:
    matchLabels: {app: locks}
  ingress:
    - from:
        - podSelector:
            matchLabels: {redlock-client: "true"}
      ports:
        - port: 6379
