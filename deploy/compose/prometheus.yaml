# Made by `make deploy` from deploy/monitoring/service-monitor.yaml.
global:
  scrape_interval: '15s'
  evaluation_interval: '15s'
rule_files:
- /etc/prometheus/rules.yaml
scrape_configs:
- job_name: tidegate-metrics-service
  dns_sd_configs:
  - names:
    - admitter
    type: A
    port: 8080
  honor_labels: true
  relabel_configs:
  - target_label: job
    replacement: kueue-controller-manager-metrics-service
  metric_relabel_configs:
  - source_labels:
    - __name__
    - namespace
    regex: kueue_local_queue_.*;(.*)
    target_label: exported_namespace
    replacement: $1
  - source_labels:
    - __name__
    regex: (kueue|tidegate)_.*
    target_label: __tmp_source
    replacement: log
  - source_labels:
    - __name__
    regex: kueue_build_info|tidegate_(leader|redis_up|replica_lag_events|commit_duration.*)
    target_label: __tmp_source
    replacement: process
  - source_labels:
    - __tmp_source
    regex: log
    target_label: instance
    replacement: leader
  - source_labels:
    - __tmp_source
    - pod
    regex: log;.+
    target_label: pod
    replacement: leader
  - action: labeldrop
    regex: __tmp_source
