# Written by `tidegate manifests --output-dir`. Change it with an overlay, not by hand.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidegate-admitter
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: admitter
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
      app.kubernetes.io/component: admitter
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tidegate
        app.kubernetes.io/component: admitter
      annotations:
        tidegate/config-digest: sha256-242c222dbdeb21c7
    spec:
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: tidegate-admitter
      containers:
      - name: admitter
        image: tidegate:0.1.0
        args:
        - admitter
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
        - name: https
          containerPort: 8443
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
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: config
          mountPath: /etc/tidegate/config
        - name: metrics-certificate
          mountPath: /etc/tidegate/metrics
      volumes:
      - name: tmp
        emptyDir:
          medium: Memory
          sizeLimit: '16Mi'
      - name: config
        configMap:
          name: tidegate-config
      - name: metrics-certificate
        secret:
          secretName: metrics-server-cert
          optional: true
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: tidegate
            app.kubernetes.io/component: admitter
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tidegate-admitter
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: admitter
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
      app.kubernetes.io/component: admitter
---
apiVersion: v1
kind: Service
metadata:
  name: tidegate-metrics-service
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: admitter
spec:
  selector:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: admitter
  ports:
  - name: https
    port: 8443
    targetPort: https
    protocol: TCP
---
apiVersion: v1
kind: Service
metadata:
  name: kueue-controller-manager-metrics-service
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: kueue
    app.kubernetes.io/component: metrics-service
    control-plane: controller-manager
spec:
  selector:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: admitter
  ports:
  - name: https
    port: 8443
    targetPort: https
    protocol: TCP
