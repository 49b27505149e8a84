# Written by `tidegate manifests --output-dir`. Change it with an overlay, not by hand.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidegate-adapter
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
      app.kubernetes.io/component: adapter
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tidegate
        app.kubernetes.io/component: adapter
      annotations:
        tidegate/config-digest: sha256-242c222dbdeb21c7
    spec:
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: tidegate
      initContainers:
      - name: passwords
        image: tidegate:0.1.0
        args:
        - manifests
        - fill-passwords
        - --namespace=tidegate-system
        resources:
          requests:
            cpu: '50m'
            memory: '64Mi'
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
      containers:
      - name: adapter
        image: tidegate:0.1.0
        args:
        - adapter
        - kubernetes
        - --config=/etc/tidegate/config/controller_manager_config.yaml
        env:
        - name: TIDEGATE_REDIS_URL
          valueFrom:
            secretKeyRef:
              name: tidegate-credentials
              key: url
        - name: TIDEGATE_CONFIG_DEFAULTS
          value: '{"namespace":"tidegate-system","health":{"healthProbeBindAddress":":8081"},"metrics":{"bindAddress":":8443"},"webhook":{"host":"","port":9443}}'
        ports:
        - name: webhook
          containerPort: 9443
        - name: probes
          containerPort: 8081
        startupProbe:
          httpGet:
            port: probes
            path: /healthz
          periodSeconds: 2
          timeoutSeconds: 5
          failureThreshold: 300
        livenessProbe:
          httpGet:
            port: probes
            path: /healthz
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet:
            port: probes
            path: /readyz
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests:
            cpu: '250m'
            memory: '256Mi'
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        lifecycle:
          preStop:
            exec:
              command:
              - sleep
              - '5'
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: config
          mountPath: /etc/tidegate/config
      volumes:
      - name: tmp
        emptyDir:
          medium: Memory
          sizeLimit: '16Mi'
      - name: config
        configMap:
          name: tidegate-config
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: tidegate
            app.kubernetes.io/component: adapter
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tidegate-adapter
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
      app.kubernetes.io/component: adapter
---
apiVersion: v1
kind: Service
metadata:
  name: tidegate-webhook-service
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
spec:
  selector:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
  ports:
  - name: webhook
    port: 443
    targetPort: webhook
    protocol: TCP
