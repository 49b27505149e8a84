# Written by `tidegate manifests --output-dir`. Change it with an overlay, not by hand.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-pending-workloads-cq-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
    rbac.kueue.x-k8s.io/role: pending-workloads-cq-viewer
rules:
- apiGroups:
  - visibility.kueue.x-k8s.io
  resources:
  - clusterqueues/pendingworkloads
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-pending-workloads-lq-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/batch-user: 'true'
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
    rbac.kueue.x-k8s.io/role: pending-workloads-lq-viewer
rules:
- apiGroups:
  - visibility.kueue.x-k8s.io
  resources:
  - localqueues/pendingworkloads
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegate-answers-reader
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/batch-user: 'true'
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - visibility.kueue.x-k8s.io
  resources:
  - explanations
  - histories
  verbs:
  - get
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tidegate-visibility
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: visibility
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidegate-visibility
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: visibility
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:auth-delegator
subjects:
- kind: ServiceAccount
  name: tidegate-visibility
  namespace: tidegate-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tidegate-visibility
  namespace: kube-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: visibility
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
subjects:
- kind: ServiceAccount
  name: tidegate-visibility
  namespace: tidegate-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidegate-visibility
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: visibility
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
      app.kubernetes.io/component: visibility
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tidegate
        app.kubernetes.io/component: visibility
    spec:
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: tidegate-visibility
      containers:
      - name: visibility
        image: tidegate:0.1.0
        args:
        - visibility
        - --host=
        - --port=8082
        env:
        - name: TIDEGATE_REDIS_URL
          valueFrom:
            secretKeyRef:
              name: tidegate-credentials
              key: url
        ports:
        - name: https
          containerPort: 8082
        lifecycle:
          preStop:
            exec:
              command:
              - sleep
              - '5'
        startupProbe:
          httpGet:
            port: https
            path: /livez
            scheme: HTTPS
          periodSeconds: 2
          timeoutSeconds: 5
          failureThreshold: 300
        livenessProbe:
          httpGet:
            port: https
            path: /livez
            scheme: HTTPS
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet:
            port: https
            path: /readyz
            scheme: HTTPS
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests:
            cpu: '100m'
            memory: '256Mi'
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: certificate
          mountPath: /etc/tidegate/visibility
      volumes:
      - name: tmp
        emptyDir:
          medium: Memory
          sizeLimit: '16Mi'
      - name: certificate
        secret:
          secretName: tidegate-visibility-cert
          optional: true
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: tidegate
            app.kubernetes.io/component: visibility
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tidegate-visibility
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: visibility
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
      app.kubernetes.io/component: visibility
---
apiVersion: v1
kind: Service
metadata:
  name: tidegate-visibility
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: visibility
spec:
  selector:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: visibility
  ports:
  - name: https
    port: 443
    targetPort: https
    protocol: TCP
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta2.visibility.kueue.x-k8s.io
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: visibility
spec:
  group: visibility.kueue.x-k8s.io
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  version: v1beta2
  service:
    namespace: tidegate-system
    name: tidegate-visibility
    port: 443
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta1.visibility.kueue.x-k8s.io
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: visibility
spec:
  group: visibility.kueue.x-k8s.io
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  version: v1beta1
  service:
    namespace: tidegate-system
    name: tidegate-visibility
    port: 443
