# Made by `make deploy` from deploy/monitoring/rules.yaml.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: tidegate
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
spec:
  groups:
  - name: tidegate-actual-usage
    rules:
    - record: pod:tidegate_queue:info
      expr: |
        max by (namespace, pod, name, cluster_queue) (
          label_replace(
            label_replace(
              kube_pod_labels{label_kueue_x_k8s_io_local_queue_name!=""}
                or kube_pod_labels{label_kueue_x_k8s_io_cluster_queue_name!=""},
              "name", "$1", "label_kueue_x_k8s_io_local_queue_name", "(.*)"),
            "cluster_queue", "$1", "label_kueue_x_k8s_io_cluster_queue_name", "(.*)"))
    - record: local_queue:tidegate_actual_usage:sum
      labels:
        resource: cpu
      expr: |
        sum by (namespace, name, cluster_queue) (
          max by (namespace, pod, container) (
            rate(container_cpu_usage_seconds_total{container!="", container!="POD", pod!=""}[5m]))
          * on (namespace, pod) group_left (name, cluster_queue) pod:tidegate_queue:info)
    - record: local_queue:tidegate_actual_usage:sum
      labels:
        resource: memory
      expr: |
        sum by (namespace, name, cluster_queue) (
          max by (namespace, pod, container) (
            container_memory_working_set_bytes{container!="", container!="POD", pod!=""})
          * on (namespace, pod) group_left (name, cluster_queue) pod:tidegate_queue:info)
    - record: cluster_queue:tidegate_actual_usage:sum
      expr: sum by (cluster_queue, resource) (local_queue:tidegate_actual_usage:sum)
    - record: local_queue:tidegate_actual_usage:ratio
      expr: |
        sum by (namespace, name, resource) (local_queue:tidegate_actual_usage:sum)
        / (sum by (namespace, name, resource) (kueue_local_queue_resource_usage) > 0)
  - name: tidegate-health
    rules:
    - alert: TidegateHasNoLeader
      expr: absent(tidegate_leader == 1)
      for: '2m'
      labels:
        severity: critical
      annotations:
        summary: No admitter leads, so nothing is admitted.
        description: Running work carries on. Read the admitters' logs, and check that they reach Redis.
    - alert: TidegateAdmitterDown
      expr: up{job="kueue-controller-manager-metrics-service"} == 0
      for: '5m'
      labels:
        severity: warning
      annotations:
        summary: The admitter at {{ $labels.instance }} does not answer.
        description: If it was the standby, nothing is ready to take over.
    - alert: TidegateRedisUnreachable
      expr: tidegate_redis_up == 0
      for: '1m'
      labels:
        severity: critical
      annotations:
        summary: The admitter at {{ $labels.instance }} cannot reach Redis.
        description: It can neither lead nor follow until Redis is back.
    - alert: TidegateLeaderFlapping
      expr: increase(tidegate_leader_changes_total[15m]) > 5
      labels:
        severity: warning
      annotations:
        summary: The leader changed more than five times in 15 minutes.
        description: Admitters are restarting, or pausing for longer than their lease. Check their memory and CPU limits.
    - alert: TidegateSubmissionsLag
      expr: tidegate_submission_lag_seconds > 30
      for: '5m'
      labels:
        severity: warning
      annotations:
        summary: Commands wait {{ $value | humanizeDuration }} in the {{ $labels.inbox }} inbox.
        description: They arrive faster than the leader decides. Compare its CPU use with the commit time.
    - alert: TidegateAdapterLag
      expr: tidegate_adapter_lag_seconds > 60
      for: '5m'
      labels:
        severity: critical
      annotations:
        summary: The {{ $labels.adapter }} adapter is {{ $value | humanizeDuration }} behind the log.
        description: Admitted work is not being started, nor evicted work stopped. Check that the adapter runs. If it is retired
          for good, run XGROUP DESTROY {tidegate}:admissions {{ $labels.adapter }} in Redis.
    - alert: TidegateCommitsSlow
      expr: histogram_quantile(0.99, sum by (le) (rate(tidegate_commit_duration_seconds_bucket[5m]))) > 1
      for: '10m'
      labels:
        severity: warning
      annotations:
        summary: One commit in a hundred takes over a second.
        description: Look at Redis's disk, its SLOWLOG and the network.
    - alert: TidegateSnapshotStale
      expr: tidegate_snapshot_age_seconds > 3600 and increase(tidegate_events_total[1h]) > 1000000
      for: '15m'
      labels:
        severity: warning
      annotations:
        summary: The log is growing, and the last snapshot is {{ $value | humanizeDuration }} old.
        description: The log cannot be trimmed, and a restart will be slow. Read the leader's log.
    - alert: TidegateRedisMemoryHigh
      expr: tidegate_redis_memory_used_bytes / (tidegate_redis_memory_limit_bytes > 0) > 0.7
      for: '10m'
      labels:
        severity: warning
      annotations:
        summary: Redis uses {{ $value | humanizePercentage }} of its maxmemory.
        description: New workloads are refused from 85%. Raise maxmemory, or keep fewer finished workloads.
  - name: tidegate-queues
    rules:
    - alert: TidegateCommandsRejected
      expr: rate(tidegate_rejections_total[5m]) > 0.1
      for: '15m'
      labels:
        severity: warning
      annotations:
        summary: Commands in the {{ $labels.inbox }} inbox keep being rejected.
        description: '`tidegate events` shows each with its reason.'
    - alert: TidegateClusterQueueInactive
      expr: |
        kueue_pending_workloads{status="inadmissible"} > 0
        and on (cluster_queue) kueue_cluster_queue_status{status="pending"} == 1
      for: '15m'
      labels:
        severity: warning
      annotations:
        summary: '{{ $value }} workloads wait in ClusterQueue {{ $labels.cluster_queue }}, which is inactive.'
        description: '`tidegate inspect clusterqueue {{ $labels.cluster_queue }}` says why.'
    - alert: TidegateClusterQueueStuck
      expr: |
        sum by (cluster_queue) (kueue_pending_workloads) > 0
        and on (cluster_queue) kueue_reserving_active_workloads == 0
        and on (cluster_queue) kueue_cluster_queue_status{status="active"} == 1
      for: '1h'
      labels:
        severity: warning
      annotations:
        summary: ClusterQueue {{ $labels.cluster_queue }} runs nothing while {{ $value }} workloads wait.
        description: They may never fit, or its quota is lent out. `tidegate explain` tells which.
    - alert: TidegateEvictionStuck
      expr: time() - tidegate_oldest_eviction_timestamp_seconds > 600
      labels:
        severity: warning
      annotations:
        summary: Work in ClusterQueue {{ $labels.cluster_queue }} has not stopped {{ $value | humanizeDuration }} after its
          eviction.
        description: It keeps its quota, and a preemptor waits. Look at its Events, its operator and its pods' grace period.
    - alert: TidegateBudgetSpent
      expr: tidegate_budget_spent_resource_hours >= tidegate_budget_resource_hours
      labels:
        severity: info
      annotations:
        summary: '{{ $labels.kind }} {{ $labels.name }} has spent its {{ $labels.resource }} budget.'
        description: New work that needs the resource waits for the next period.
    - alert: TidegateQuotaUnderused
      expr: local_queue:tidegate_actual_usage:ratio < 0.25
      for: '2h'
      labels:
        severity: info
      annotations:
        summary: LocalQueue {{ $labels.namespace }}/{{ $labels.name }} uses {{ $value | humanizePercentage }} of the {{ $labels.resource
          }} that it holds.
        description: '`tidegate top -n {{ $labels.namespace }}` names the workloads.'
