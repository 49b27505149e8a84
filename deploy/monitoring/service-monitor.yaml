apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: tidegate
  namespace: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
      app.kubernetes.io/component: admitter
  endpoints:
  - port: https
    path: /metrics
    interval: 30s
    scheme: https
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    tlsConfig:
      # Each admitter signs its own certificate, unless the Secret metrics-server-cert holds one.
      insecureSkipVerify: true
    # A LocalQueue's `namespace` is its own, not the admitter's.
    honorLabels: true
    relabelings:
    # Panels and alerts that were written for Kueue select on its job.
    - targetLabel: job
      replacement: kueue-controller-manager-metrics-service
    metricRelabelings:
    # For panels that were built on a scrape without honorLabels.
    - sourceLabels: [__name__, namespace]
      regex: kueue_local_queue_.*;(.*)
      targetLabel: exported_namespace
      replacement: $1
    # What comes from the log stays one series whichever pod leads, so rate() is right across a change of leader.
    - sourceLabels: [__name__]
      regex: (kueue|tidegate)_.*
      targetLabel: __tmp_source
      replacement: log
    - sourceLabels: [__name__]
      regex: kueue_build_info|tidegate_(leader|redis_up|replica_lag_events|commit_duration.*)
      targetLabel: __tmp_source
      replacement: process
    - sourceLabels: [__tmp_source]
      regex: log
      targetLabel: instance
      replacement: leader
    - sourceLabels: [__tmp_source, pod]
      regex: log;.+
      targetLabel: pod
      replacement: leader
    - action: labeldrop
      regex: __tmp_source
