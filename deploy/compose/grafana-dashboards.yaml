apiVersion: 1
providers:
- name: Tidegate
  type: file
  options:
    path: /etc/grafana/dashboards
