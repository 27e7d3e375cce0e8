# The execute stage alone, for an AWS stack deployed with LambdaStages=all-but-execute. It only makes
# outbound connections. It needs the ConfigMap `usher`, with the same usher.toml as the stack, and AWS
# credentials that have the stack's ServePolicy, such as a role for this service account.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: usher-execute
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: usher-execute
  labels: { app.kubernetes.io/name: usher-execute }
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: usher-execute }
  template:
    metadata:
      labels: { app.kubernetes.io/name: usher-execute }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8787" }
    spec:
      serviceAccountName: usher-execute
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: usher
          image: usher # Build it from the Dockerfile, and name your registry here.
          args: [serve, --listen, "0.0.0.0:8787", --stack, usher, --stages, execute]
          env: [{ name: AWS_REGION, value: eu-west-1 }] # The stack's region.
          ports: [{ name: http, containerPort: 8787 }]
          readinessProbe:
            httpGet: { path: /health, port: http }
          livenessProbe:
            httpGet: { path: /health, port: http }
            initialDelaySeconds: 30
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts: [{ name: configuration, mountPath: /etc/usher, readOnly: true }]
      volumes: [{ name: configuration, configMap: { name: usher } }]
