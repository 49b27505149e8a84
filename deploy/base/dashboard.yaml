# Written by `tidegate manifests --output-dir`. Change it with an overlay, not by hand.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidegate-dashboard
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: dashboard
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
      app.kubernetes.io/component: dashboard
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tidegate
        app.kubernetes.io/component: dashboard
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: dashboard
        image: tidegate:0.1.0
        args:
        - dashboard
        - --host=
        - --port=8080
        env:
        - name: TIDEGATE_REDIS_URL
          valueFrom:
            secretKeyRef:
              name: tidegate-credentials
              key: url
        - name: TIDEGATE_DASHBOARD_TOKEN
          valueFrom:
            secretKeyRef:
              name: tidegate-credentials
              key: dashboard-token
        ports:
        - name: http
          containerPort: 8080
        startupProbe:
          httpGet:
            port: http
            path: /healthz
          periodSeconds: 2
          timeoutSeconds: 5
          failureThreshold: 300
        livenessProbe:
          httpGet:
            port: http
            path: /healthz
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet:
            port: http
            path: /healthz
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests:
            cpu: '50m'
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
      volumes:
      - name: tmp
        emptyDir:
          medium: Memory
          sizeLimit: '16Mi'
---
apiVersion: v1
kind: Service
metadata:
  name: tidegate-dashboard
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: dashboard
spec:
  selector:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: dashboard
  ports:
  - name: http
    port: 8080
    targetPort: http
    protocol: TCP
