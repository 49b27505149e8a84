# Written by `tidegate manifests --output-dir`. Change it with an overlay, not by hand.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tidegate-redis
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: redis
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tidegate-redis
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: redis
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:openshift:scc:nonroot-v2
subjects:
- kind: ServiceAccount
  name: tidegate-redis
  namespace: tidegate-system
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tidegate-redis
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: redis
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: tidegate
      app.kubernetes.io/component: redis
  policyTypes:
  - Ingress
  ingress:
  - from:
    - podSelector:
        matchLabels:
          app.kubernetes.io/name: tidegate
    ports:
    - port: 6379
      protocol: TCP
---
apiVersion: v1
kind: Service
metadata:
  name: tidegate-redis
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: redis
spec:
  selector:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: redis
  ports:
  - name: redis
    port: 6379
    targetPort: redis
    protocol: TCP
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tidegate-redis
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: redis
spec:
  serviceName: tidegate-redis
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
      app.kubernetes.io/component: redis
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tidegate
        app.kubernetes.io/component: redis
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
        fsGroup: 65532
      serviceAccountName: tidegate-redis
      containers:
      - name: redis
        image: tidegate:0.1.0
        args:
        - --dir
        - /data
        - --appendonly
        - 'yes'
        - --appendfsync
        - always
        - --maxmemory
        - '1gb'
        - --maxmemory-policy
        - noeviction
        - --requirepass
        - $(REDISCLI_AUTH)
        command:
        - sh
        - -c
        - if [ -e sentinel.conf ]; then echo 'This volume is that of a Redis with Sentinel. See docs/install.md'; exit 1;
          fi; exec redis-server "$@"
        - sh
        env:
        - name: REDISCLI_AUTH
          valueFrom:
            secretKeyRef:
              name: tidegate-credentials
              key: password
        ports:
        - name: redis
          containerPort: 6379
        volumeMounts:
        - name: data
          mountPath: /data
        livenessProbe:
          tcpSocket:
            port: redis
          failureThreshold: 6
        readinessProbe:
          exec:
            command:
            - redis-cli
            - -e
            - ping
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests:
            cpu: '250m'
            memory: '1Gi'
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        workingDir: /data
  volumeClaimTemplates:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: data
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: '8Gi'
      volumeMode: Filesystem
    status:
      phase: Pending
