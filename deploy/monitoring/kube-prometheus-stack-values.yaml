# Helm values for kube-prometheus-stack.
kube-state-metrics:
  # Puts the two queue labels on kube_pod_labels, which the recording rules join on.
  metricLabelsAllowlist:
  - pods=[kueue.x-k8s.io/cluster-queue-name,kueue.x-k8s.io/local-queue-name]
prometheus:
  prometheusSpec:
    # Otherwise it takes only the monitors and rules that carry its Helm release's label.
    serviceMonitorSelectorNilUsesHelmValues: false
    ruleSelectorNilUsesHelmValues: false
grafana:
  sidecar:
    dashboards:
      searchNamespace: ALL
