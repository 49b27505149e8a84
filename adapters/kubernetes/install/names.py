"""The names of installed objects, which the manifests and the docs must agree on."""

SERVICE_ACCOUNT = "tidegate"
CONFIG_MAP = "tidegate-config"
CONFIG_FILE = "controller_manager_config.yaml"  # the key that it has in Kueue's ConfigMap
ADAPTER = "tidegate-adapter"
ADMITTER = "tidegate-admitter"
DASHBOARD = "tidegate-dashboard"
REDIS = "tidegate-redis"
CREDENTIALS = "tidegate-credentials"
METRICS_SERVICE = "tidegate-metrics-service"
METRICS_CERT_FOLDER = "/etc/tidegate/metrics"
VISIBILITY = "tidegate-visibility"
VISIBILITY_CERT_SECRET = "tidegate-visibility-cert"
VISIBILITY_CERT_FOLDER = "/etc/tidegate/visibility"
ANSWERS_READER = "tidegate-answers-reader"

# Kueue's, which its users' ServiceMonitors, bindings and Certificates name.
KUEUE_METRICS_SERVICE = "kueue-controller-manager-metrics-service"
METRICS_READER = "kueue-metrics-reader"
METRICS_CERT_SECRET = "metrics-server-cert"
