# Made by `make deploy` with tools/helm_chart. docs/install.md explains the values.
image:
  repository: tidegate
  tag: ''
  pullPolicy: ''
  pullSecrets: []
config:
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
certManager:
  enabled: false
monitoring:
  enabled: false
  labels: {}
  serviceAccount:
    name: prometheus-k8s
    namespace: monitoring
redis:
  existingSecret: ''
  sentinel: false
  image: ''
  maxMemory: '1gb'
  storage: '8Gi'
  storageClassName: ''
  resources:
    requests:
      cpu: '250m'
      memory: '1Gi'
  sentinelResources:
    requests:
      cpu: '50m'
      memory: '32Mi'
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ''
admitter:
  replicas: 2
  resources:
    requests:
      cpu: '250m'
      memory: '256Mi'
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ''
adapter:
  replicas: 2
  resources:
    requests:
      cpu: '250m'
      memory: '256Mi'
  passwordsResources:
    requests:
      cpu: '50m'
      memory: '64Mi'
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ''
dashboard:
  replicas: 1
  resources:
    requests:
      cpu: '50m'
      memory: '256Mi'
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ''
visibility:
  replicas: 2
  resources:
    requests:
      cpu: '100m'
      memory: '256Mi'
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ''
