# Written by `tidegate manifests --output-dir`. Change it with an overlay, not by hand.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tidegate-config
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: configuration
data:
  controller_manager_config.yaml: |
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration
    integrations:
      frameworks:
      - batch/job
      - deployment
      - statefulset
      - leaderworkerset.x-k8s.io/leaderworkerset
      - jobset.x-k8s.io/jobset
      - kubeflow.org/jaxjob
      - kubeflow.org/mpijob
      - kubeflow.org/paddlejob
      - kubeflow.org/pytorchjob
      - kubeflow.org/tfjob
      - kubeflow.org/xgboostjob
      - ray.io/raycluster
      - ray.io/rayjob
      - ray.io/rayservice
      - workload.codeflare.dev/appwrapper
      - trainer.kubeflow.org/trainjob
      - pod
---
apiVersion: v1
kind: Secret
metadata:
  name: tidegate-credentials
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: configuration
type: Opaque
---
apiVersion: v1
kind: Secret
metadata:
  name: tidegate-signing-key
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: configuration
type: Opaque
---
apiVersion: v1
kind: Secret
metadata:
  name: tidegate-webhook-server-cert
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: configuration
type: Opaque
