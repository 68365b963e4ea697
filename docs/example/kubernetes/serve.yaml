# Keeps serve in the cluster, with its store and your repositories on a volume. Name your own two images, and then:
#   kubectl apply --namespace agents -f rbac.yaml -f serve.yaml
#   kubectl exec --namespace agents harness-0 -- harness list
apiVersion: v1
kind: ConfigMap
metadata:
  name: harness
data:
  harness.toml: |
    [runner.fleet]
    image = "example.org/agents:1"
    secrets = ["agent-keys"]

    [harness.hello]
    harness = "claude-code"
    prompt = "Say hello."
    schedule = "0 9 * * 1"
    runs_on = "fleet"
---
# Unlike a Deployment, a StatefulSet never starts a second serve while the first may still live.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: harness
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: harness }
  template:
    metadata:
      labels: { app.kubernetes.io/name: harness }
    spec:
      serviceAccountName: harness
      # serve is then not process 1, which would have to reap orphans.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        # The default would open the store's private files to the group at each start.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: serve
          image: example.org/harness:1 # from Containerfile.serve
          # With --keep-runs the runs' Pods go on through a restart, and the next serve adopts them.
          command: [harness, serve, --keep-runs, --keep-going]
          workingDir: /home/harness
          env:
            - { name: HOME, value: /home/harness }
            - { name: HARNESS_CONFIG, value: /etc/harness/harness.toml }
            - { name: HARNESS_STATE_DIR, value: /home/harness/state }
          volumeMounts:
            - { name: home, mountPath: /home/harness }
            - { name: config, mountPath: /etc/harness }
          readinessProbe:
            exec: { command: [harness, daemon, status] }
            timeoutSeconds: 10
          resources:
            requests: { cpu: 100m, memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
      volumes:
        - name: config
          configMap: { name: harness }
  volumeClaimTemplates:
    # It must be a disk, and no network file system: SQLite's locks are not safe on one.
    - metadata:
        name: home
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
