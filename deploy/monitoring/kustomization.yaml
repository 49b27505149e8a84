# For a cluster with the Prometheus Operator: kubectl apply --server-side -k deploy/monitoring
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tidegate-system
resources:
- service-monitor.yaml
- prometheus-rule.yaml
- prometheus-access.yaml
configMapGenerator:
- name: tidegate-grafana-dashboard
  files:
  - tidegate.json=grafana-dashboard.json
  options:
    disableNameSuffixHash: true
    labels:
      grafana_dashboard: "1"
