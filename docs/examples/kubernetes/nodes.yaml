# Three independent nodes, and the settings file that names them.
#
# A change to the StatefulSet restarts nothing. Apply it with this loop, by way of any client's pod:
#
#   for pod in locks-0 locks-1 locks-2; do
#       kubectl exec deployment/scheduler -- redlock ready -w 10m || exit
#       kubectl delete pod "$pod"
#   done
#   kubectl exec deployment/scheduler -- redlock ready -w 10m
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
  # A node that is down must not keep the others from starting.
  podManagementPolicy: Parallel
  # A rolling update ignores the disruption budget, and can stop a node while another is down.
  updateStrategy: {type: OnDelete}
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
            # The pause before a drain may evict the next node. Keep it above the longest ttl.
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
