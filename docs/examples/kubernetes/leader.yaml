# A service that runs in one pod at a time, on the nodes of nodes.yaml.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scheduler
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app: scheduler}
  template:
    metadata:
      labels: {app: scheduler, redlock-client: "true"}
    spec:
      containers:
        - name: scheduler
          image: scheduler:1 # yours, with redlock in it
          command: [redlock, run, --reload, --check, scheduler --ping, scheduler, --, scheduler]
          env:
            - {name: REDLOCK_CONFIG, value: /etc/redlock/redlock.conf}
          # Ready means that this pod reaches the nodes and that some pod leads, so standbys are too.
          readinessProbe:
            timeoutSeconds: 5
            exec:
              command: [redlock, status, scheduler]
          volumeMounts:
            - {name: redlock, mountPath: /etc/redlock}
      volumes:
        - name: redlock
          configMap: {name: redlock}
