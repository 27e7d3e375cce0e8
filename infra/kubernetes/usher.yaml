# `usher serve` with its embedded store. It needs the ConfigMap `usher` with the key usher.toml, and the
# Secret `usher` with a key for each secret. Both are mounted as folders, so a change reaches the running pod.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: usher
---
apiVersion: v1
kind: Service
metadata:
  name: usher
  labels: { app.kubernetes.io/name: usher }
spec:
  selector: { app.kubernetes.io/name: usher }
  ports: [{ name: http, port: 8787, targetPort: http }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: usher
  labels: { app.kubernetes.io/name: usher }
spec:
  # A second replica would have a store of its own, and could run an offer again. Use --stack for several.
  replicas: 1
  serviceName: usher
  selector:
    matchLabels: { app.kubernetes.io/name: usher }
  template:
    metadata:
      labels: { app.kubernetes.io/name: usher }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8787" }
    spec:
      serviceAccountName: usher
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: usher
          image: usher # Build it from the Dockerfile, and name your registry here.
          args: [serve, --listen, "0.0.0.0:8787", --secrets-dir, /run/usher]
          ports: [{ name: http, containerPort: 8787 }]
          startupProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /health, port: http }
          livenessProbe:
            httpGet: { path: /health, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: configuration, mountPath: /etc/usher, readOnly: true }
            - { name: secrets, mountPath: /run/usher, readOnly: true }
            - { name: data, mountPath: /var/lib/usher }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: configuration, configMap: { name: usher } }
        - { name: secrets, secret: { secretName: usher, defaultMode: 0440 } }
        - { name: tmp, emptyDir: {} }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
