{{- /* Made by `make deploy` with tools/helm_chart. */}}
{{- $image := print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) }}
{{- $config := deepCopy .Values.config }}
{{- if .Values.certManager.enabled }}
{{- /* cert-manager's Secret outlives its Certificate, so under the usual name it would bar the way back. */}}
{{- $management := merge ($config.internalCertManagement | default dict) (dict "webhookSecretName" "tidegate-webhook-issued") }}
{{- $_ := set $config "internalCertManagement" (set $management "enable" false) }}
{{- end }}
{{- $configText := print (toYaml $config) "\n" }}
{{- $probesAddress := dig "health" "healthProbeBindAddress" ":8081" $config }}
{{- $livenessPath := dig "health" "livenessEndpointName" "/healthz" $config }}
{{- $readinessPath := dig "health" "readinessEndpointName" "/readyz" $config }}
{{- $metricsAddress := dig "metrics" "bindAddress" ":8443" $config }}
{{- $webhookHost := dig "webhook" "host" "" $config }}
{{- $webhookPort := dig "webhook" "port" 9443 $config }}
{{- $certDir := dig "webhook" "certDir" "/tmp/k8s-webhook-server/serving-certs" $config }}
{{- $ownsCertificate := dig "internalCertManagement" "enable" true $config }}
{{- $webhookService := dig "internalCertManagement" "webhookServiceName" "tidegate-webhook-service" $config }}
{{- $webhookSecret := dig "internalCertManagement" "webhookSecretName" "tidegate-webhook-server-cert" $config }}
{{- $visibilityPort := dig "visibilityServer" "bindPort" 8082 $config }}
{{- $frameworks := dig "integrations" "frameworks" (list "batch/job") $config }}
{{- $externalFrameworks := dig "integrations" "externalFrameworks" (list) $config }}
{{- $jobKinds := dig "tidegate" "kubernetes" "jobKinds" (list) $config }}
{{- $hidesMetrics := regexMatch `^(0?|(localhost|127\.[0-9.]+|\[::1\]):[0-9]+)$` $metricsAddress }}

{{- if ne (dig "namespace" .Release.Namespace $config) .Release.Namespace }}
{{- fail (printf "config.namespace: is %s, but the release's namespace is %s" $config.namespace .Release.Namespace) }}
{{- else if not (regexMatch `^(0\.0\.0\.0|\[::\])?:[0-9]+$` $probesAddress) }}
{{- fail "config.health.healthProbeBindAddress: must be of the form :PORT, for the kubelet to reach it" }}
{{- else if eq (splitList ":" $probesAddress | last) (splitList ":" $metricsAddress | last) }}
{{- fail "config.metrics.bindAddress: needs a port of its own, apart from the probes" }}
{{- else if and .Values.monitoring.enabled $hidesMetrics }}
{{- fail "monitoring.enabled: Prometheus cannot reach config.metrics.bindAddress" }}
{{- else if and .Values.redis.existingSecret (or .Values.redis.sentinel .Values.redis.image) }}
{{- fail "redis.existingSecret: installs no Redis, so leave out redis.sentinel and redis.image" }}
{{- end }}

{{- /* The API server would refuse these changes too, but only after half of the upgrade. */}}
{{- if not .Values.redis.existingSecret }}
{{- with (lookup "apps/v1" "StatefulSet" .Release.Namespace "tidegate-redis").spec }}
{{- $claim := (first .volumeClaimTemplates).spec }}
{{- $bytes := list }}
{{- range list $claim.resources.requests.storage $.Values.redis.storage }}
{{- $unit := get (dict "M" 1e6 "G" 1e9 "T" 1e12 "Mi" 0x100000 "Gi" 0x40000000 "Ti" 0x10000000000) (regexFind "[A-Za-z]+" .) }}
{{- $bytes = append $bytes (mulf (regexFind "[0-9.]+" .) ($unit | default 1)) }}
{{- end }}
{{- if ne $.Values.redis.sentinel (eq .podManagementPolicy "Parallel") }}
{{- fail "redis.sentinel: to change it, first delete the StatefulSet tidegate-redis. See docs/install.md" }}
{{- else if ne $.Values.redis.storageClassName ($claim.storageClassName | default "") }}
{{- fail "redis.storageClassName: cannot change, as Redis's volumes exist" }}
{{- else if ne (first $bytes) (last $bytes) }}
{{- fail (printf "redis.storage: to change it from %s, first delete the StatefulSet tidegate-redis. See docs/install.md" $claim.resources.requests.storage) }}
{{- end }}
{{- end }}
{{- end }}

{{- /* The CRDs are among the templates, since Helm never upgrades those in a crds folder. */}}
{{- range $text := regexSplit `(?m)^---\s*$` (.Files.Get "base/crds.yaml") -1 }}
{{- $crd := fromYaml $text }}
{{- $annotations := set ($crd.metadata.annotations | default dict) "helm.sh/resource-policy" "keep" }}
{{- with dig "spec" "conversion" "webhook" "clientConfig" nil $crd }}
{{- $_ := set (set .service "namespace" $.Release.Namespace) "name" $webhookService }}
{{- /* Two tools that both apply a null conflict over it. */}}
{{- $_ := unset . "url" }}
{{- if $.Values.certManager.enabled }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (print $.Release.Namespace "/tidegate-webhook") }}
{{- end }}
{{- end }}
{{- $_ := set $crd.metadata "annotations" $annotations }}
---
{{ toYaml $crd }}
{{- end }}
---
{{ .Files.Get "base/batch-roles.yaml" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tidegate
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegate-adapter
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
rules:
  - apiGroups: ["kueue.x-k8s.io"]
    resources:
      - resourceflavors
      - clusterqueues
      - localqueues
      - cohorts
      - workloadpriorityclasses
      - admissionchecks
      - provisioningrequestconfigs
      - topologies
      - workloads
    verbs: ["get", "list", "watch"]
  - apiGroups: ["kueue.x-k8s.io"]
    resources: ["admissionchecks", "clusterqueues", "resourceflavors", "topologies"]
    verbs: ["patch"]
  - apiGroups: ["kueue.x-k8s.io"]
    resources:
      - clusterqueues/status
      - cohorts/status
      - localqueues/status
      - workloads/status
    verbs: ["patch", "update"]
  - apiGroups: ["kueue.x-k8s.io"]
    resources: ["workloads"]
    verbs: ["create", "update", "patch", "delete"]
  - apiGroups: ["kueue.x-k8s.io"]
    resources: ["admissionchecks/status"]
    verbs: ["patch"]
  - apiGroups: ["autoscaling.x-k8s.io"]
    resources: ["provisioningrequests"]
    verbs: ["list", "watch", "create", "delete"]
  - apiGroups: [""]
    resources: ["podtemplates"]
    verbs: ["get", "list", "watch", "create", "patch", "delete"]
  - apiGroups: [""]
    resources: ["limitranges", "namespaces"]
    verbs: ["get", "list", "watch"]
  - apiGroups: [""]
    resources: ["events"]
    verbs: ["create"]
  - apiGroups: [""]
    resources: ["pods"]
    verbs: ["list", "watch", "delete"]
  - apiGroups: [""]
    resources: ["pods"]
    verbs: ["patch"]
  - apiGroups: [""]
    resources: ["nodes"]
    verbs: ["list", "watch"]
  - apiGroups: [""]
    resources: ["pods/status"]
    verbs: ["patch"]
  - apiGroups: ["authorization.k8s.io"]
    resources: ["subjectaccessreviews"]
    verbs: ["create"]
  - apiGroups: ["scheduling.k8s.io"]
    resources: ["priorityclasses"]
    verbs: ["get", "list", "watch"]
  - apiGroups: ["node.k8s.io"]
    resources: ["runtimeclasses"]
    verbs: ["get", "list", "watch"]
  - apiGroups: ["resource.k8s.io"]
    resources: ["deviceclasses", "resourceclaims", "resourceclaimtemplates", "resourceslices"]
    verbs: ["list", "watch"]
  - apiGroups: [""]
    resources: ["pods"]
    verbs: ["get"]
  - apiGroups: ["resource.k8s.io"]
    resources: ["resourceclaims"]
    verbs: ["get", "patch"]
  - apiGroups: ["apps"]
    resources: ["deployments", "replicasets", "statefulsets"]
    verbs: ["get"]
  {{- if (has "batch/job" $frameworks) }}
  - apiGroups: ["batch"]
    resources: ["jobs"]
    verbs: ["get", "list", "watch", "patch", "delete", "create", "update"]
  {{- end }}
  {{- if (has "batch/job" $frameworks) }}
  - apiGroups: ["batch"]
    resources: ["jobs/finalizers"]
    verbs: ["update"]
  {{- end }}
  {{- if (has "jobset.x-k8s.io/jobset" $frameworks) }}
  - apiGroups: ["jobset.x-k8s.io"]
    resources: ["jobsets"]
    verbs: ["get", "list", "watch", "patch", "delete"]
  {{- end }}
  {{- if (has "jobset.x-k8s.io/jobset" $frameworks) }}
  - apiGroups: ["jobset.x-k8s.io"]
    resources: ["jobsets/finalizers"]
    verbs: ["update"]
  {{- end }}
  {{- if (has "trainer.kubeflow.org/trainjob" $frameworks) }}
  - apiGroups: ["trainer.kubeflow.org"]
    resources: ["trainjobs"]
    verbs: ["get", "list", "watch", "patch", "delete"]
  {{- end }}
  {{- if (has "trainer.kubeflow.org/trainjob" $frameworks) }}
  - apiGroups: ["trainer.kubeflow.org"]
    resources: ["trainjobs/finalizers"]
    verbs: ["update"]
  {{- end }}
  {{- if (has "trainer.kubeflow.org/trainjob" $frameworks) }}
  - apiGroups: ["trainer.kubeflow.org"]
    resources: ["trainingruntimes"]
    verbs: ["list", "watch"]
  {{- end }}
  {{- if (has "trainer.kubeflow.org/trainjob" $frameworks) }}
  - apiGroups: ["trainer.kubeflow.org"]
    resources: ["clustertrainingruntimes"]
    verbs: ["list", "watch"]
  {{- end }}
  {{- if (has "trainer.kubeflow.org/trainjob" $frameworks) }}
  - apiGroups: ["jobset.x-k8s.io"]
    resources: ["jobsets"]
    verbs: ["list", "watch"]
  {{- end }}
  {{- if (or (has "jobset.x-k8s.io/jobset" $frameworks) (has "trainer.kubeflow.org/trainjob" $frameworks)) }}
  - apiGroups: ["batch"]
    resources: ["jobs"]
    verbs: ["list", "patch"]
  {{- end }}
  {{- if (has "kubeflow.org/mpijob" $frameworks) }}
  - apiGroups: ["kubeflow.org"]
    resources: ["mpijobs"]
    verbs: ["get", "list", "watch", "patch", "delete"]
  {{- end }}
  {{- if (has "kubeflow.org/mpijob" $frameworks) }}
  - apiGroups: ["kubeflow.org"]
    resources: ["mpijobs/finalizers"]
    verbs: ["update"]
  {{- end }}
  {{- if (has "kubeflow.org/mpijob" $frameworks) }}
  - apiGroups: ["batch"]
    resources: ["jobs"]
    verbs: ["list", "watch", "patch", "delete"]
  {{- end }}
  {{- if (or (has "batch/job" $frameworks) (has "jobset.x-k8s.io/jobset" $frameworks) (has "kubeflow.org/mpijob" $frameworks) (has "trainer.kubeflow.org/trainjob" $frameworks)) }}
  - apiGroups: ["batch"]
    resources: ["jobs/status"]
    verbs: ["patch"]
  {{- end }}
  {{- if (has "deployment" $frameworks) }}
  - apiGroups: ["apps"]
    resources: ["deployments"]
    verbs: ["get"]
  {{- end }}
  {{- if (has "statefulset" $frameworks) }}
  - apiGroups: ["apps"]
    resources: ["statefulsets"]
    verbs: ["get", "list", "watch", "patch", "delete"]
  {{- end }}
  {{- if (has "statefulset" $frameworks) }}
  - apiGroups: ["apps"]
    resources: ["statefulsets/finalizers"]
    verbs: ["update"]
  {{- end }}
  {{- if (has "leaderworkerset.x-k8s.io/leaderworkerset" $frameworks) }}
  - apiGroups: ["leaderworkerset.x-k8s.io"]
    resources: ["leaderworkersets"]
    verbs: ["get", "list", "watch", "patch", "delete"]
  {{- end }}
  {{- if (has "leaderworkerset.x-k8s.io/leaderworkerset" $frameworks) }}
  - apiGroups: ["leaderworkerset.x-k8s.io"]
    resources: ["leaderworkersets/finalizers"]
    verbs: ["update"]
  {{- end }}
  {{- if (has "leaderworkerset.x-k8s.io/leaderworkerset" $frameworks) }}
  - apiGroups: ["apps"]
    resources: ["statefulsets"]
    verbs: ["get"]
  {{- end }}
  {{- if (or (has "deployment" $frameworks) (has "statefulset" $frameworks) (has "leaderworkerset.x-k8s.io/leaderworkerset" $frameworks) (has "pod" $frameworks)) }}
  - apiGroups: [""]
    resources: ["pods"]
    verbs: ["get", "list", "watch", "patch", "delete"]
  {{- end }}
  {{- if (or (has "deployment" $frameworks) (has "statefulset" $frameworks) (has "leaderworkerset.x-k8s.io/leaderworkerset" $frameworks) (has "pod" $frameworks)) }}
  - apiGroups: [""]
    resources: ["pods/finalizers"]
    verbs: ["update"]
  {{- end }}
  {{- if (or (has "deployment" $frameworks) (has "statefulset" $frameworks) (has "leaderworkerset.x-k8s.io/leaderworkerset" $frameworks) (has "pod" $frameworks)) }}
  - apiGroups: [""]
    resources: ["pods/status"]
    verbs: ["patch"]
  {{- end }}
  {{- if (has "kubeflow.org/jaxjob" $frameworks) }}
  - apiGroups: ["kubeflow.org"]
    resources: ["jaxjobs"]
    verbs: ["get", "list", "watch", "patch", "delete"]
  {{- end }}
  {{- if (has "kubeflow.org/jaxjob" $frameworks) }}
  - apiGroups: ["kubeflow.org"]
    resources: ["jaxjobs/finalizers"]
    verbs: ["update"]
  {{- end }}
  {{- if (has "kubeflow.org/paddlejob" $frameworks) }}
  - apiGroups: ["kubeflow.org"]
    resources: ["paddlejobs"]
    verbs: ["get", "list", "watch", "patch", "delete"]
  {{- end }}
  {{- if (has "kubeflow.org/paddlejob" $frameworks) }}
  - apiGroups: ["kubeflow.org"]
    resources: ["paddlejobs/finalizers"]
    verbs: ["update"]
  {{- end }}
  {{- if (has "kubeflow.org/pytorchjob" $frameworks) }}
  - apiGroups: ["kubeflow.org"]
    resources: ["pytorchjobs"]
    verbs: ["get", "list", "watch", "patch", "delete"]
  {{- end }}
  {{- if (has "kubeflow.org/pytorchjob" $frameworks) }}
  - apiGroups: ["kubeflow.org"]
    resources: ["pytorchjobs/finalizers"]
    verbs: ["update"]
  {{- end }}
  {{- if (has "kubeflow.org/tfjob" $frameworks) }}
  - apiGroups: ["kubeflow.org"]
    resources: ["tfjobs"]
    verbs: ["get", "list", "watch", "patch", "delete"]
  {{- end }}
  {{- if (has "kubeflow.org/tfjob" $frameworks) }}
  - apiGroups: ["kubeflow.org"]
    resources: ["tfjobs/finalizers"]
    verbs: ["update"]
  {{- end }}
  {{- if (has "kubeflow.org/xgboostjob" $frameworks) }}
  - apiGroups: ["kubeflow.org"]
    resources: ["xgboostjobs"]
    verbs: ["get", "list", "watch", "patch", "delete"]
  {{- end }}
  {{- if (has "kubeflow.org/xgboostjob" $frameworks) }}
  - apiGroups: ["kubeflow.org"]
    resources: ["xgboostjobs/finalizers"]
    verbs: ["update"]
  {{- end }}
  {{- if (has "ray.io/raycluster" $frameworks) }}
  - apiGroups: ["ray.io"]
    resources: ["rayclusters"]
    verbs: ["get", "list", "watch", "patch", "delete"]
  {{- end }}
  {{- if (has "ray.io/raycluster" $frameworks) }}
  - apiGroups: ["ray.io"]
    resources: ["rayclusters/finalizers"]
    verbs: ["update"]
  {{- end }}
  {{- if (has "ray.io/rayjob" $frameworks) }}
  - apiGroups: ["ray.io"]
    resources: ["rayjobs"]
    verbs: ["get", "list", "watch", "patch", "delete"]
  {{- end }}
  {{- if (has "ray.io/rayjob" $frameworks) }}
  - apiGroups: ["ray.io"]
    resources: ["rayjobs/finalizers"]
    verbs: ["update"]
  {{- end }}
  {{- if (has "ray.io/rayjob" $frameworks) }}
  - apiGroups: ["ray.io"]
    resources: ["rayjobs/status"]
    verbs: ["patch"]
  {{- end }}
  {{- if (has "ray.io/rayservice" $frameworks) }}
  - apiGroups: ["ray.io"]
    resources: ["rayservices"]
    verbs: ["get", "list", "watch", "patch", "delete"]
  {{- end }}
  {{- if (has "ray.io/rayservice" $frameworks) }}
  - apiGroups: ["ray.io"]
    resources: ["rayservices/finalizers"]
    verbs: ["update"]
  {{- end }}
  {{- if (or (has "ray.io/rayjob" $frameworks) (has "ray.io/rayservice" $frameworks)) }}
  - apiGroups: ["ray.io"]
    resources: ["rayclusters"]
    verbs: ["list", "watch", "patch", "delete"]
  {{- end }}
  {{- if (has "workload.codeflare.dev/appwrapper" $frameworks) }}
  - apiGroups: ["workload.codeflare.dev"]
    resources: ["appwrappers"]
    verbs: ["get", "list", "watch", "patch", "delete"]
  {{- end }}
  {{- if (has "workload.codeflare.dev/appwrapper" $frameworks) }}
  - apiGroups: ["workload.codeflare.dev"]
    resources: ["appwrappers/finalizers"]
    verbs: ["update"]
  {{- end }}
  {{- if (has "sparkoperator.k8s.io/sparkapplication" $frameworks) }}
  - apiGroups: ["sparkoperator.k8s.io"]
    resources: ["sparkapplications"]
    verbs: ["get", "list", "watch", "patch", "delete"]
  {{- end }}
  {{- if (has "sparkoperator.k8s.io/sparkapplication" $frameworks) }}
  - apiGroups: ["sparkoperator.k8s.io"]
    resources: ["sparkapplications/finalizers"]
    verbs: ["update"]
  {{- end }}
  {{- range $each := $jobKinds }}
  - apiGroups:
      - {{ print (splitList "/" $each.apiVersion | first) | toJson }}
    resources:
      - {{ print $each.plural | toJson }}
    verbs: ["get", "list", "watch", "patch", "delete"]
  {{- end }}
  {{- range $each := $jobKinds }}
  - apiGroups:
      - {{ print (splitList "/" $each.apiVersion | first) | toJson }}
    resources:
      - {{ print $each.plural "/finalizers" | toJson }}
    verbs: ["update"]
  {{- end }}
  {{- range $each := $externalFrameworks }}
  - apiGroups:
      - {{ print (splitn "." 3 $each)._2 | toJson }}
    resources:
      - {{ print (splitList "." $each | first | lower) "s" | toJson }}
    verbs: ["get"]
  {{- end }}
  - apiGroups: ["admissionregistration.k8s.io"]
    resources: ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"]
    verbs: ["get", "update"]
    resourceNames: ["tidegate"]
  - apiGroups: ["apiextensions.k8s.io"]
    resources: ["customresourcedefinitions"]
    verbs: ["get", "patch"]
    resourceNames:
      - clusterqueues.kueue.x-k8s.io
      - cohorts.kueue.x-k8s.io
      - localqueues.kueue.x-k8s.io
      - workloads.kueue.x-k8s.io
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidegate-adapter
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: tidegate-adapter
subjects:
  - kind: ServiceAccount
    name: tidegate
    namespace: {{ print $.Release.Namespace | toJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tidegate-adapter
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
rules:
  - apiGroups: [""]
    resources: ["secrets"]
    verbs: ["get", "update"]
    resourceNames:
      - tidegate-credentials
      - tidegate-signing-key
      - {{ print $webhookSecret | toJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tidegate-adapter
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: tidegate-adapter
subjects:
  - kind: ServiceAccount
    name: tidegate
    namespace: {{ print $.Release.Namespace | toJson }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tidegate-admitter
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: admitter
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegate-admitter
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: admitter
rules:
  - apiGroups: ["authentication.k8s.io"]
    resources: ["tokenreviews"]
    verbs: ["create"]
  - apiGroups: ["authorization.k8s.io"]
    resources: ["subjectaccessreviews"]
    verbs: ["create"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidegate-admitter
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: admitter
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: tidegate-admitter
subjects:
  - kind: ServiceAccount
    name: tidegate-admitter
    namespace: {{ print $.Release.Namespace | toJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-metrics-reader
  labels: {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": "roles"}
rules:
  - nonResourceURLs: ["/metrics"]
    verbs: ["get"]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: tidegate-config
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: configuration
data:
  controller_manager_config.yaml: {{ print $configText | toJson }}
---
apiVersion: v1
kind: Secret
metadata:
  name: tidegate-credentials
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: configuration
  annotations: {"helm.sh/resource-policy": "keep"}
type: Opaque
---
apiVersion: v1
kind: Secret
metadata:
  name: tidegate-signing-key
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: configuration
  annotations: {"helm.sh/resource-policy": "keep"}
type: Opaque
{{- if not (or (not $ownsCertificate) $.Values.certManager.enabled) }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ print $webhookSecret | toJson }}
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: configuration
type: Opaque
{{- end }}
{{- if not $.Values.redis.existingSecret }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tidegate-redis
  namespace: {{ print $.Release.Namespace | toJson }}
  labels: {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": "redis"}
{{- end }}
{{- if not (or $.Values.redis.existingSecret ($.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tidegate-redis
  namespace: {{ print $.Release.Namespace | toJson }}
  labels: {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": "redis"}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:openshift:scc:nonroot-v2
subjects:
  - kind: ServiceAccount
    name: tidegate-redis
    namespace: {{ print $.Release.Namespace | toJson }}
{{- end }}
{{- if not $.Values.redis.existingSecret }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tidegate-redis
  namespace: {{ print $.Release.Namespace | toJson }}
  labels: {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": "redis"}
spec:
  podSelector:
    matchLabels: {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": "redis"}
  policyTypes: ["Ingress"]
  ingress:
    {{- if not $.Values.redis.sentinel }}
    - from:
        - podSelector:
            matchLabels: {"app.kubernetes.io/name": "tidegate"}
      ports:
        - {"port": 6379, "protocol": "TCP"}
    {{- end }}
    {{- if $.Values.redis.sentinel }}
    - from:
        - podSelector:
            matchLabels: {"app.kubernetes.io/name": "tidegate"}
      ports:
        - {"port": 6379, "protocol": "TCP"}
        - {"port": 26379, "protocol": "TCP"}
    {{- end }}
{{- end }}
{{- if $.Values.redis.sentinel }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: tidegate-redis
  namespace: {{ print $.Release.Namespace | toJson }}
  labels: {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": "redis"}
data:
  redis_member.sh: "#!/bin/sh\n# One member of the replicated Redis: `server OPTION...`, `sentinel OPTION...`, or `ready` for the probe.\n# It runs in the volume, with SELF, POD_IP, MEMBERS, REDIS_PORT, SENTINEL_PORT and REDISCLI_AUTH set.\nset -eu\ntrap exit TERM # A container's first process ignores it otherwise.\n\nask() {\n  host=$1 port=$2\n  shift 2\n  [ \"$host\" != \"$SELF\" ] || host=$POD_IP # Not every network lets a pod reach itself through a Service.\n  timeout 2 redis-cli -h \"$host\" -p \"$port\" \"$@\" 2>/dev/null | tr -d '\\r'\n}\n\n# Counts the lines of a server's INFO that match a pattern.\ncount() { ask \"$1\" \"$REDIS_PORT\" info | grep -Ec \"^($2)\" || true; }\n\n# A line for each Sentinel that answers, the newest first: its epoch, the master, and the master's flags.\nviews() {\n  for member in $MEMBERS; do\n    ask \"$member\" \"$SENTINEL_PORT\" sentinel master tidegate |\n      awk 'NR % 2 { key = $0; next } { of[key] = $0 } END { if (of[\"ip\"]) print of[\"config-epoch\"], of[\"ip\"], of[\"flags\"] }'\n  done | sort -rn\n}\n\n# Prints why this member, which the Sentinels name as the master, must not start as that yet.\nreason_not_to_lead() {\n  for member in $MEMBERS; do\n    [ \"$member\" != \"$SELF\" ] || continue\n    if [ ! -d appendonlydir ]; then\n      # An empty master would empty its replicas.\n      if [ \"$(count \"$member\" 'loading:0')\" = 0 ] || [ \"$(count \"$member\" 'db[0-9]+:')\" != 0 ]; then\n        echo \"this volume is empty, and $member has data or does not answer\"\n      fi\n    elif [ \"$(date +%s)\" -lt \"$patient_until\" ] && [ \"$(count \"$member\" 'slave_priority:[1-9]')\" != 0 ]; then\n      # Writes that it took during the failover would be lost.\n      echo \"$member is about to take over\"\n    fi\n  done\n}\n\nfind_master() {\n  patient_until=$(($(date +%s) + 60)) said=\n  while :; do\n    # The others may have lost their volumes, and a master that starts as a replica of theirs would never lead again.\n    own=$(ask \"$SELF\" \"$SENTINEL_PORT\" ping)\n    known=$(views)\n    master=$(echo \"$known\" | awk 'NR == 1 { print $2 }')\n    if [ \"$own\" != PONG ]; then\n      reason=\"this member's Sentinel does not answer\"\n    elif [ \"$(echo \"$known\" | grep -c .)\" -lt 2 ]; then\n      reason=\"fewer than two Sentinels answer\"\n    elif echo \"$known\" | grep -q failover_in_progress; then\n      reason=\"a failover is in progress\"\n    elif [ \"$master\" = \"$SELF\" ]; then\n      reason=$(reason_not_to_lead)\n    else\n      reason=\n    fi\n    [ -n \"$reason\" ] || return 0\n    [ \"$reason\" = \"$said\" ] || echo \"Waiting: $reason\"\n    said=$reason\n    sleep 0.5\n  done\n}\n\n# Sentinel cannot tell how old a restarted replica's data is, so that is not promoted until it has a new copy on disk.\nallow_promotion_once_in_step() {\n  in_step='master_link_status:up|aof_enabled:1|aof_rewrite_in_progress:0|aof_rewrite_scheduled:0'\n  until [ \"$(count \"$SELF\" \"$in_step\")\" = 4 ] && [ \"$(ask \"$SELF\" \"$REDIS_PORT\" config set replica-priority 100)\" = OK ]; do\n    sleep 0.5\n  done\n}\n\nserver() {\n  find_master\n  if [ \"$master\" != \"$SELF\" ]; then\n    set -- \"$@\" --replicaof \"$master\" \"$REDIS_PORT\" --replica-priority 0\n    allow_promotion_once_in_step &\n  fi\n  exec redis-server \"$@\" --port \"$REDIS_PORT\" --replica-announce-ip \"$SELF\" --masterauth \"$REDISCLI_AUTH\"\n}\n\n# The same after a lost volume, or the other Sentinels would count this one twice.\nsentinel_id() { echo \"$1\" | sha1sum | cut -c 1-40; }\n\n# Only the master and the epochs are kept from Sentinel's last file. The members are listed here, because a Sentinel\n# that starts while the master is down could not find them, and would fail a failover that it was chosen to lead.\nsentinel() {\n  umask 077\n  password=$(printf %s \"$REDISCLI_AUTH\" | od -An -v -tx1 | tr -d '\\n' | sed 's/ /\\\\x/g')\n  master=$(grep -s '^sentinel monitor ' sentinel.conf | cut -d ' ' -f 4)\n  : \"${master:=${MEMBERS%% *}}\"\n  {\n    echo \"sentinel resolve-hostnames yes\"\n    echo \"sentinel announce-hostnames yes\"\n    echo \"sentinel announce-ip $SELF\"\n    echo \"sentinel myid $(sentinel_id \"$SELF\")\"\n    echo \"sentinel monitor tidegate $master $REDIS_PORT 2\"\n    grep -sE '^sentinel [a-z]+-epoch ' sentinel.conf || true\n    for member in $MEMBERS; do\n      [ \"$member\" = \"$master\" ] || echo \"sentinel known-replica tidegate $member $REDIS_PORT\"\n      [ \"$member\" = \"$SELF\" ] || echo \"sentinel known-sentinel tidegate $member $SENTINEL_PORT $(sentinel_id \"$member\")\"\n    done\n    echo \"sentinel down-after-milliseconds tidegate 5000\"\n    echo \"sentinel failover-timeout tidegate 10000\"\n    printf 'sentinel auth-pass tidegate \"%s\"\\nrequirepass \"%s\"\\n' \"$password\" \"$password\"\n  } >sentinel.new\n  sync sentinel.new\n  mv sentinel.new sentinel.conf\n  exec redis-server sentinel.conf --sentinel --port \"$SENTINEL_PORT\" \"$@\"\n}\n\nready() {\n  [ \"$(count \"$SELF\" 'role:master|loading:0')\" = 2 ] ||\n    [ \"$(count \"$SELF\" 'master_link_status:up|slave_priority:[1-9]')\" = 2 ]\n}\n\n\"$@\"\n"
{{- end }}
{{- if not $.Values.redis.existingSecret }}
---
apiVersion: v1
kind: Service
metadata:
  name: tidegate-redis
  namespace: {{ print $.Release.Namespace | toJson }}
  labels: {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": "redis"}
spec:
  selector: {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": "redis"}
  ports:
    {{- if not $.Values.redis.sentinel }}
    - {"name": "redis", "port": 6379, "targetPort": "redis", "protocol": "TCP"}
    {{- end }}
    {{- if $.Values.redis.sentinel }}
    - name: sentinel
      port: 26379
      targetPort: sentinel
      protocol: TCP
    {{- end }}
{{- end }}
{{- if $.Values.redis.sentinel }}
---
apiVersion: v1
kind: Service
metadata:
  name: tidegate-redis-0
  namespace: {{ print $.Release.Namespace | toJson }}
  labels: {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": "redis"}
spec:
  selector:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: redis
    statefulset.kubernetes.io/pod-name: tidegate-redis-0
  ports:
    - {"name": "redis", "port": 6379, "targetPort": "redis", "protocol": "TCP"}
    - name: sentinel
      port: 26379
      targetPort: sentinel
      protocol: TCP
  publishNotReadyAddresses: true
{{- end }}
{{- if $.Values.redis.sentinel }}
---
apiVersion: v1
kind: Service
metadata:
  name: tidegate-redis-1
  namespace: {{ print $.Release.Namespace | toJson }}
  labels: {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": "redis"}
spec:
  selector:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: redis
    statefulset.kubernetes.io/pod-name: tidegate-redis-1
  ports:
    - {"name": "redis", "port": 6379, "targetPort": "redis", "protocol": "TCP"}
    - name: sentinel
      port: 26379
      targetPort: sentinel
      protocol: TCP
  publishNotReadyAddresses: true
{{- end }}
{{- if $.Values.redis.sentinel }}
---
apiVersion: v1
kind: Service
metadata:
  name: tidegate-redis-2
  namespace: {{ print $.Release.Namespace | toJson }}
  labels: {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": "redis"}
spec:
  selector:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: redis
    statefulset.kubernetes.io/pod-name: tidegate-redis-2
  ports:
    - {"name": "redis", "port": 6379, "targetPort": "redis", "protocol": "TCP"}
    - name: sentinel
      port: 26379
      targetPort: sentinel
      protocol: TCP
  publishNotReadyAddresses: true
{{- end }}
{{- if $.Values.redis.sentinel }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tidegate-redis
  namespace: {{ print $.Release.Namespace | toJson }}
  labels: {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": "redis"}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": "redis"}
{{- end }}
{{- if not $.Values.redis.existingSecret }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tidegate-redis
  namespace: {{ print $.Release.Namespace | toJson }}
  labels: {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": "redis"}
spec:
  serviceName: tidegate-redis
  {{- if not $.Values.redis.sentinel }}
  replicas: 1
  {{- end }}
  {{- if $.Values.redis.sentinel }}
  replicas: 3
  {{- end }}
  {{- if $.Values.redis.sentinel }}
  podManagementPolicy: Parallel
  {{- end }}
  {{- if $.Values.redis.sentinel }}
  minReadySeconds: 10
  {{- end }}
  selector:
    matchLabels: {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": "redis"}
  template:
    metadata:
      labels: {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": "redis"}
      {{- if $.Values.redis.sentinel }}
      annotations: {"tidegate/config-digest": "sha256-dbdb253d2d00c992"}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {"type": "RuntimeDefault"}
        {{- if not ($.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
        fsGroup: 65532
        {{- end }}
      serviceAccountName: tidegate-redis
      containers:
        - name: redis
          image: {{ print ($.Values.redis.image | default $image) | toJson }}
          args:
            - --dir
            - /data
            - --appendonly
            - "yes"
            - --appendfsync
            - always
            - --maxmemory
            - {{ $.Values.redis.maxMemory | toJson }}
            - --maxmemory-policy
            - noeviction
            - --requirepass
            - $(REDISCLI_AUTH)
            {{- if $.Values.redis.sentinel }}
            - --min-replicas-to-write
            {{- end }}
            {{- if $.Values.redis.sentinel }}
            - "1"
            {{- end }}
            {{- if $.Values.redis.sentinel }}
            - --min-replicas-max-lag
            {{- end }}
            {{- if $.Values.redis.sentinel }}
            - "5"
            {{- end }}
            {{- if $.Values.redis.sentinel }}
            - --replica-serve-stale-data
            {{- end }}
            {{- if $.Values.redis.sentinel }}
            - "no"
            {{- end }}
            {{- if $.Values.redis.sentinel }}
            - --repl-diskless-sync-delay
            {{- end }}
            {{- if $.Values.redis.sentinel }}
            - "0"
            {{- end }}
          command:
            - sh
            {{- if not $.Values.redis.sentinel }}
            - -c
            {{- end }}
            {{- if not $.Values.redis.sentinel }}
            - "if [ -e sentinel.conf ]; then echo 'This volume is that of a Redis with Sentinel. See docs/install.md'; exit 1; fi; exec redis-server \"$@\""
            {{- end }}
            {{- if not $.Values.redis.sentinel }}
            - sh
            {{- end }}
            {{- if $.Values.redis.sentinel }}
            - /etc/tidegate/scripts/redis_member.sh
            {{- end }}
            {{- if $.Values.redis.sentinel }}
            - server
            {{- end }}
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {"name": "tidegate-credentials", "key": "password"}
            {{- if $.Values.redis.sentinel }}
            - name: POD_NAME
              valueFrom:
                fieldRef: {"apiVersion": "v1", "fieldPath": "metadata.name"}
            {{- end }}
            {{- if $.Values.redis.sentinel }}
            - name: POD_IP
              valueFrom:
                fieldRef: {"apiVersion": "v1", "fieldPath": "status.podIP"}
            {{- end }}
            {{- if $.Values.redis.sentinel }}
            - name: SELF
              value: {{ print "$(POD_NAME)." $.Release.Namespace ".svc" | toJson }}
            {{- end }}
            {{- if $.Values.redis.sentinel }}
            - name: MEMBERS
              value: {{ print "tidegate-redis-0." $.Release.Namespace ".svc tidegate-redis-1." $.Release.Namespace ".svc tidegate-redis-2." $.Release.Namespace ".svc" | toJson }}
            {{- end }}
            {{- if $.Values.redis.sentinel }}
            - {"name": "REDIS_PORT", "value": "6379"}
            {{- end }}
            {{- if $.Values.redis.sentinel }}
            - {"name": "SENTINEL_PORT", "value": "26379"}
            {{- end }}
          ports:
            - {"name": "redis", "containerPort": 6379}
          volumeMounts:
            - {"name": "data", "mountPath": "/data"}
            {{- if $.Values.redis.sentinel }}
            - {"name": "scripts", "mountPath": "/etc/tidegate/scripts"}
            {{- end }}
          livenessProbe:
            tcpSocket: {"port": "redis"}
            failureThreshold: 6
          readinessProbe:
            exec:
              command:
                {{- if not $.Values.redis.sentinel }}
                - redis-cli
                {{- end }}
                {{- if not $.Values.redis.sentinel }}
                - -e
                {{- end }}
                {{- if not $.Values.redis.sentinel }}
                - ping
                {{- end }}
                {{- if $.Values.redis.sentinel }}
                - sh
                {{- end }}
                {{- if $.Values.redis.sentinel }}
                - /etc/tidegate/scripts/redis_member.sh
                {{- end }}
                {{- if $.Values.redis.sentinel }}
                - ready
                {{- end }}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ $.Values.redis.resources | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: ["ALL"]
          {{- if $.Values.redis.sentinel }}
          startupProbe:
            tcpSocket: {"port": "redis"}
            periodSeconds: 2
            failureThreshold: 300
          {{- end }}
          workingDir: /data
          {{- if $.Values.image.pullPolicy }}
          imagePullPolicy: {{ $.Values.image.pullPolicy | toJson }}
          {{- end }}
        {{- if $.Values.redis.sentinel }}
        - name: sentinel
          image: {{ print ($.Values.redis.image | default $image) | toJson }}
          command: ["sh", "/etc/tidegate/scripts/redis_member.sh", "sentinel"]
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {"name": "tidegate-credentials", "key": "password"}
            - name: POD_NAME
              valueFrom:
                fieldRef: {"apiVersion": "v1", "fieldPath": "metadata.name"}
            - name: POD_IP
              valueFrom:
                fieldRef: {"apiVersion": "v1", "fieldPath": "status.podIP"}
            - name: SELF
              value: {{ print "$(POD_NAME)." $.Release.Namespace ".svc" | toJson }}
            - name: MEMBERS
              value: {{ print "tidegate-redis-0." $.Release.Namespace ".svc tidegate-redis-1." $.Release.Namespace ".svc tidegate-redis-2." $.Release.Namespace ".svc" | toJson }}
            - {"name": "REDIS_PORT", "value": "6379"}
            - {"name": "SENTINEL_PORT", "value": "26379"}
          ports:
            - {"name": "sentinel", "containerPort": 26379}
          volumeMounts:
            - {"name": "data", "mountPath": "/data"}
            - {"name": "scripts", "mountPath": "/etc/tidegate/scripts"}
          livenessProbe:
            tcpSocket: {"port": "sentinel"}
            failureThreshold: 6
          resources: {{ $.Values.redis.sentinelResources | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: ["ALL"]
          workingDir: /data
          {{- if $.Values.image.pullPolicy }}
          imagePullPolicy: {{ $.Values.image.pullPolicy | toJson }}
          {{- end }}
        {{- end }}
      {{- if $.Values.redis.sentinel }}
      volumes:
        - name: scripts
          configMap: {"name": "tidegate-redis"}
      {{- end }}
      {{- if $.Values.redis.sentinel }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": "redis"}
      {{- end }}
      {{- if $.Values.redis.nodeSelector }}
      nodeSelector: {{ $.Values.redis.nodeSelector | toJson }}
      {{- end }}
      {{- if $.Values.redis.tolerations }}
      tolerations: {{ $.Values.redis.tolerations | toJson }}
      {{- end }}
      {{- if $.Values.redis.affinity }}
      affinity: {{ $.Values.redis.affinity | toJson }}
      {{- end }}
      {{- if $.Values.redis.priorityClassName }}
      priorityClassName: {{ $.Values.redis.priorityClassName | toJson }}
      {{- end }}
      {{- if $.Values.image.pullSecrets }}
      imagePullSecrets: {{ $.Values.image.pullSecrets | toJson }}
      {{- end }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {"name": "data"}
      spec:
        accessModes: ["ReadWriteOnce"]
        resources:
          requests:
            storage: {{ $.Values.redis.storage | toJson }}
        volumeMode: Filesystem
        {{- if $.Values.redis.storageClassName }}
        storageClassName: {{ $.Values.redis.storageClassName | toJson }}
        {{- end }}
      status: {"phase": "Pending"}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidegate-admitter
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: admitter
spec:
  replicas: {{ $.Values.admitter.replicas | toJson }}
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
      app.kubernetes.io/component: admitter
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tidegate
        app.kubernetes.io/component: admitter
      annotations:
        tidegate/config-digest: {{ print (sha256sum $configText | trunc 16 | print "sha256-") | toJson }}
    spec:
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {"type": "RuntimeDefault"}
      serviceAccountName: tidegate-admitter
      containers:
        - name: admitter
          image: {{ print $image | toJson }}
          args: ["admitter", "--config=/etc/tidegate/config/controller_manager_config.yaml"]
          env:
            - name: TIDEGATE_REDIS_URL
              valueFrom:
                secretKeyRef:
                  {{- if not $.Values.redis.existingSecret }}
                  name: tidegate-credentials
                  {{- end }}
                  {{- if $.Values.redis.existingSecret }}
                  name: {{ print $.Values.redis.existingSecret | toJson }}
                  {{- end }}
                  {{- if not $.Values.redis.sentinel }}
                  key: url
                  {{- end }}
                  {{- if $.Values.redis.sentinel }}
                  key: sentinel-url
                  {{- end }}
            - name: TIDEGATE_CONFIG_DEFAULTS
              value: {{ print "{\"namespace\":\"" $.Release.Namespace "\",\"health\":{\"healthProbeBindAddress\":" (toJson $probesAddress) "},\"metrics\":{\"bindAddress\":" (toJson $metricsAddress) "},\"webhook\":{\"host\":" (toJson $webhookHost) ",\"port\":" (int $webhookPort) "}}" | toJson }}
          ports:
            {{- if not $hidesMetrics }}
            - name: https
              containerPort: {{ (splitList ":" $metricsAddress | last | int) | toJson }}
            {{- end }}
            - name: probes
              containerPort: {{ (splitList ":" $probesAddress | last | int) | toJson }}
          startupProbe:
            httpGet:
              port: probes
              path: {{ print "/" (regexReplaceAll "^/+" $livenessPath "") | toJson }}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          livenessProbe:
            httpGet:
              port: probes
              path: {{ print "/" (regexReplaceAll "^/+" $livenessPath "") | toJson }}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              port: probes
              path: {{ print "/" (regexReplaceAll "^/+" $readinessPath "") | toJson }}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ $.Values.admitter.resources | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: ["ALL"]
          volumeMounts:
            - {"name": "tmp", "mountPath": "/tmp"}
            {{- if $.Values.redis.existingSecret }}
            - {"name": "redis", "mountPath": "/etc/tidegate/redis"}
            {{- end }}
            - {"name": "config", "mountPath": "/etc/tidegate/config"}
            - {"name": "metrics-certificate", "mountPath": "/etc/tidegate/metrics"}
          {{- if $.Values.image.pullPolicy }}
          imagePullPolicy: {{ $.Values.image.pullPolicy | toJson }}
          {{- end }}
      volumes:
        - name: tmp
          emptyDir: {"medium": "Memory", "sizeLimit": "16Mi"}
        {{- if $.Values.redis.existingSecret }}
        - name: redis
          secret:
            secretName: {{ print $.Values.redis.existingSecret | toJson }}
        {{- end }}
        - name: config
          configMap: {"name": "tidegate-config"}
        - name: metrics-certificate
          secret: {"secretName": "metrics-server-cert", "optional": true}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tidegate
              app.kubernetes.io/component: admitter
      {{- if $.Values.admitter.nodeSelector }}
      nodeSelector: {{ $.Values.admitter.nodeSelector | toJson }}
      {{- end }}
      {{- if $.Values.admitter.tolerations }}
      tolerations: {{ $.Values.admitter.tolerations | toJson }}
      {{- end }}
      {{- if $.Values.admitter.affinity }}
      affinity: {{ $.Values.admitter.affinity | toJson }}
      {{- end }}
      {{- if $.Values.admitter.priorityClassName }}
      priorityClassName: {{ $.Values.admitter.priorityClassName | toJson }}
      {{- end }}
      {{- if $.Values.image.pullSecrets }}
      imagePullSecrets: {{ $.Values.image.pullSecrets | toJson }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tidegate-admitter
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: admitter
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
      app.kubernetes.io/component: admitter
{{- if not $hidesMetrics }}
---
apiVersion: v1
kind: Service
metadata:
  name: tidegate-metrics-service
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: admitter
spec:
  selector:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: admitter
  ports:
    - name: https
      port: {{ (splitList ":" $metricsAddress | last | int) | toJson }}
      targetPort: https
      protocol: TCP
{{- end }}
{{- if not $hidesMetrics }}
---
apiVersion: v1
kind: Service
metadata:
  name: kueue-controller-manager-metrics-service
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: kueue
    app.kubernetes.io/component: metrics-service
    control-plane: controller-manager
spec:
  selector:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: admitter
  ports:
    - {"name": "https", "port": 8443, "targetPort": "https", "protocol": "TCP"}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidegate-adapter
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
spec:
  replicas: {{ $.Values.adapter.replicas | toJson }}
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
      app.kubernetes.io/component: adapter
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tidegate
        app.kubernetes.io/component: adapter
      annotations:
        tidegate/config-digest: {{ print (sha256sum $configText | trunc 16 | print "sha256-") | toJson }}
    spec:
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {"type": "RuntimeDefault"}
      serviceAccountName: tidegate
      initContainers:
        - name: passwords
          image: {{ print $image | toJson }}
          args:
            - manifests
            - fill-passwords
            - {{ print "--namespace=" $.Release.Namespace | toJson }}
          resources: {{ $.Values.adapter.passwordsResources | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: ["ALL"]
          {{- if $.Values.image.pullPolicy }}
          imagePullPolicy: {{ $.Values.image.pullPolicy | toJson }}
          {{- end }}
      containers:
        - name: adapter
          image: {{ print $image | toJson }}
          args:
            - adapter
            - kubernetes
            - --config=/etc/tidegate/config/controller_manager_config.yaml
          env:
            - name: TIDEGATE_REDIS_URL
              valueFrom:
                secretKeyRef:
                  {{- if not $.Values.redis.existingSecret }}
                  name: tidegate-credentials
                  {{- end }}
                  {{- if $.Values.redis.existingSecret }}
                  name: {{ print $.Values.redis.existingSecret | toJson }}
                  {{- end }}
                  {{- if not $.Values.redis.sentinel }}
                  key: url
                  {{- end }}
                  {{- if $.Values.redis.sentinel }}
                  key: sentinel-url
                  {{- end }}
            - name: TIDEGATE_CONFIG_DEFAULTS
              value: {{ print "{\"namespace\":\"" $.Release.Namespace "\",\"health\":{\"healthProbeBindAddress\":" (toJson $probesAddress) "},\"metrics\":{\"bindAddress\":" (toJson $metricsAddress) "},\"webhook\":{\"host\":" (toJson $webhookHost) ",\"port\":" (int $webhookPort) "}}" | toJson }}
          ports:
            - name: webhook
              containerPort: {{ (int $webhookPort) | toJson }}
            - name: probes
              containerPort: {{ (splitList ":" $probesAddress | last | int) | toJson }}
          startupProbe:
            httpGet:
              port: probes
              path: {{ print "/" (regexReplaceAll "^/+" $livenessPath "") | toJson }}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          livenessProbe:
            httpGet:
              port: probes
              path: {{ print "/" (regexReplaceAll "^/+" $livenessPath "") | toJson }}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              port: probes
              path: {{ print "/" (regexReplaceAll "^/+" $readinessPath "") | toJson }}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ $.Values.adapter.resources | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: ["ALL"]
          lifecycle:
            preStop:
              exec:
                command: ["sleep", "5"]
          volumeMounts:
            - {"name": "tmp", "mountPath": "/tmp"}
            {{- if $.Values.redis.existingSecret }}
            - {"name": "redis", "mountPath": "/etc/tidegate/redis"}
            {{- end }}
            - {"name": "config", "mountPath": "/etc/tidegate/config"}
            {{- if (or (not $ownsCertificate) $.Values.certManager.enabled) }}
            - name: certificate
              mountPath: {{ print $certDir | toJson }}
            {{- end }}
          {{- if $.Values.image.pullPolicy }}
          imagePullPolicy: {{ $.Values.image.pullPolicy | toJson }}
          {{- end }}
      volumes:
        - name: tmp
          emptyDir: {"medium": "Memory", "sizeLimit": "16Mi"}
        {{- if $.Values.redis.existingSecret }}
        - name: redis
          secret:
            secretName: {{ print $.Values.redis.existingSecret | toJson }}
        {{- end }}
        - name: config
          configMap: {"name": "tidegate-config"}
        {{- if (or (not $ownsCertificate) $.Values.certManager.enabled) }}
        - name: certificate
          secret:
            secretName: {{ print $webhookSecret | toJson }}
        {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tidegate
              app.kubernetes.io/component: adapter
      {{- if $.Values.adapter.nodeSelector }}
      nodeSelector: {{ $.Values.adapter.nodeSelector | toJson }}
      {{- end }}
      {{- if $.Values.adapter.tolerations }}
      tolerations: {{ $.Values.adapter.tolerations | toJson }}
      {{- end }}
      {{- if $.Values.adapter.affinity }}
      affinity: {{ $.Values.adapter.affinity | toJson }}
      {{- end }}
      {{- if $.Values.adapter.priorityClassName }}
      priorityClassName: {{ $.Values.adapter.priorityClassName | toJson }}
      {{- end }}
      {{- if $.Values.image.pullSecrets }}
      imagePullSecrets: {{ $.Values.image.pullSecrets | toJson }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tidegate-adapter
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
      app.kubernetes.io/component: adapter
---
apiVersion: v1
kind: Service
metadata:
  name: {{ print $webhookService | toJson }}
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
spec:
  selector:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
  ports:
    - {"name": "webhook", "port": 443, "targetPort": "webhook", "protocol": "TCP"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidegate-dashboard
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: dashboard
spec:
  replicas: {{ $.Values.dashboard.replicas | toJson }}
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
        seccompProfile: {"type": "RuntimeDefault"}
      containers:
        - name: dashboard
          image: {{ print $image | toJson }}
          args: ["dashboard", "--host=", "--port=8080"]
          env:
            - name: TIDEGATE_REDIS_URL
              valueFrom:
                secretKeyRef:
                  {{- if not $.Values.redis.existingSecret }}
                  name: tidegate-credentials
                  {{- end }}
                  {{- if $.Values.redis.existingSecret }}
                  name: {{ print $.Values.redis.existingSecret | toJson }}
                  {{- end }}
                  {{- if not $.Values.redis.sentinel }}
                  key: url
                  {{- end }}
                  {{- if $.Values.redis.sentinel }}
                  key: sentinel-url
                  {{- end }}
            - name: TIDEGATE_DASHBOARD_TOKEN
              valueFrom:
                secretKeyRef: {"name": "tidegate-credentials", "key": "dashboard-token"}
          ports:
            - {"name": "http", "containerPort": 8080}
          startupProbe:
            httpGet: {"port": "http", "path": "/healthz"}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          livenessProbe:
            httpGet: {"port": "http", "path": "/healthz"}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {"port": "http", "path": "/healthz"}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ $.Values.dashboard.resources | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: ["ALL"]
          volumeMounts:
            - {"name": "tmp", "mountPath": "/tmp"}
            {{- if $.Values.redis.existingSecret }}
            - {"name": "redis", "mountPath": "/etc/tidegate/redis"}
            {{- end }}
          {{- if $.Values.image.pullPolicy }}
          imagePullPolicy: {{ $.Values.image.pullPolicy | toJson }}
          {{- end }}
      volumes:
        - name: tmp
          emptyDir: {"medium": "Memory", "sizeLimit": "16Mi"}
        {{- if $.Values.redis.existingSecret }}
        - name: redis
          secret:
            secretName: {{ print $.Values.redis.existingSecret | toJson }}
        {{- end }}
      {{- if $.Values.dashboard.nodeSelector }}
      nodeSelector: {{ $.Values.dashboard.nodeSelector | toJson }}
      {{- end }}
      {{- if $.Values.dashboard.tolerations }}
      tolerations: {{ $.Values.dashboard.tolerations | toJson }}
      {{- end }}
      {{- if $.Values.dashboard.affinity }}
      affinity: {{ $.Values.dashboard.affinity | toJson }}
      {{- end }}
      {{- if $.Values.dashboard.priorityClassName }}
      priorityClassName: {{ $.Values.dashboard.priorityClassName | toJson }}
      {{- end }}
      {{- if $.Values.image.pullSecrets }}
      imagePullSecrets: {{ $.Values.image.pullSecrets | toJson }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: tidegate-dashboard
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: dashboard
spec:
  selector:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: dashboard
  ports:
    - {"name": "http", "port": 8080, "targetPort": "http", "protocol": "TCP"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-pending-workloads-cq-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.kueue.x-k8s.io/role: pending-workloads-cq-viewer
rules:
  - apiGroups: ["visibility.kueue.x-k8s.io"]
    resources: ["clusterqueues/pendingworkloads"]
    verbs: ["get", "list", "watch"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-pending-workloads-lq-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/batch-user: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.kueue.x-k8s.io/role: pending-workloads-lq-viewer
rules:
  - apiGroups: ["visibility.kueue.x-k8s.io"]
    resources: ["localqueues/pendingworkloads"]
    verbs: ["get", "list", "watch"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegate-answers-reader
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/batch-user: "true"
    rbac.kueue.x-k8s.io/batch-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: ["visibility.kueue.x-k8s.io"]
    resources: ["explanations", "histories"]
    verbs: ["get"]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tidegate-visibility
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: visibility
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidegate-visibility
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: visibility
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:auth-delegator
subjects:
  - kind: ServiceAccount
    name: tidegate-visibility
    namespace: {{ print $.Release.Namespace | toJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tidegate-visibility
  namespace: kube-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: visibility
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
subjects:
  - kind: ServiceAccount
    name: tidegate-visibility
    namespace: {{ print $.Release.Namespace | toJson }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidegate-visibility
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: visibility
spec:
  replicas: {{ $.Values.visibility.replicas | toJson }}
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
      app.kubernetes.io/component: visibility
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tidegate
        app.kubernetes.io/component: visibility
    spec:
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {"type": "RuntimeDefault"}
      serviceAccountName: tidegate-visibility
      containers:
        - name: visibility
          image: {{ print $image | toJson }}
          args:
            - visibility
            - --host=
            - {{ print "--port=" (int $visibilityPort) | toJson }}
          env:
            - name: TIDEGATE_REDIS_URL
              valueFrom:
                secretKeyRef:
                  {{- if not $.Values.redis.existingSecret }}
                  name: tidegate-credentials
                  {{- end }}
                  {{- if $.Values.redis.existingSecret }}
                  name: {{ print $.Values.redis.existingSecret | toJson }}
                  {{- end }}
                  {{- if not $.Values.redis.sentinel }}
                  key: url
                  {{- end }}
                  {{- if $.Values.redis.sentinel }}
                  key: sentinel-url
                  {{- end }}
          ports:
            - name: https
              containerPort: {{ (int $visibilityPort) | toJson }}
          lifecycle:
            preStop:
              exec:
                command: ["sleep", "5"]
          startupProbe:
            httpGet: {"port": "https", "path": "/livez", "scheme": "HTTPS"}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          livenessProbe:
            httpGet: {"port": "https", "path": "/livez", "scheme": "HTTPS"}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {"port": "https", "path": "/readyz", "scheme": "HTTPS"}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ $.Values.visibility.resources | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: ["ALL"]
          volumeMounts:
            - {"name": "tmp", "mountPath": "/tmp"}
            {{- if $.Values.redis.existingSecret }}
            - {"name": "redis", "mountPath": "/etc/tidegate/redis"}
            {{- end }}
            - {"name": "certificate", "mountPath": "/etc/tidegate/visibility"}
          {{- if $.Values.image.pullPolicy }}
          imagePullPolicy: {{ $.Values.image.pullPolicy | toJson }}
          {{- end }}
      volumes:
        - name: tmp
          emptyDir: {"medium": "Memory", "sizeLimit": "16Mi"}
        {{- if $.Values.redis.existingSecret }}
        - name: redis
          secret:
            secretName: {{ print $.Values.redis.existingSecret | toJson }}
        {{- end }}
        - name: certificate
          secret: {"secretName": "tidegate-visibility-cert", "optional": true}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tidegate
              app.kubernetes.io/component: visibility
      {{- if $.Values.visibility.nodeSelector }}
      nodeSelector: {{ $.Values.visibility.nodeSelector | toJson }}
      {{- end }}
      {{- if $.Values.visibility.tolerations }}
      tolerations: {{ $.Values.visibility.tolerations | toJson }}
      {{- end }}
      {{- if $.Values.visibility.affinity }}
      affinity: {{ $.Values.visibility.affinity | toJson }}
      {{- end }}
      {{- if $.Values.visibility.priorityClassName }}
      priorityClassName: {{ $.Values.visibility.priorityClassName | toJson }}
      {{- end }}
      {{- if $.Values.image.pullSecrets }}
      imagePullSecrets: {{ $.Values.image.pullSecrets | toJson }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tidegate-visibility
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: visibility
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
      app.kubernetes.io/component: visibility
---
apiVersion: v1
kind: Service
metadata:
  name: tidegate-visibility
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: visibility
spec:
  selector:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: visibility
  ports:
    - {"name": "https", "port": 443, "targetPort": "https", "protocol": "TCP"}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta2.visibility.kueue.x-k8s.io
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: visibility
spec:
  group: visibility.kueue.x-k8s.io
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  version: v1beta2
  service:
    namespace: {{ print $.Release.Namespace | toJson }}
    name: tidegate-visibility
    port: 443
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta1.visibility.kueue.x-k8s.io
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: visibility
spec:
  group: visibility.kueue.x-k8s.io
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  version: v1beta1
  service:
    namespace: {{ print $.Release.Namespace | toJson }}
    name: tidegate-visibility
    port: 443
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: tidegate
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
  annotations:
    admissions.enforcer/disabled: "true"
    {{- if $.Values.certManager.enabled }}
    cert-manager.io/inject-ca-from: {{ print $.Release.Namespace "/tidegate-webhook" | toJson }}
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: tidegate
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
  annotations:
    admissions.enforcer/disabled: "true"
    {{- if $.Values.certManager.enabled }}
    cert-manager.io/inject-ca-from: {{ print $.Release.Namespace "/tidegate-webhook" | toJson }}
    {{- end }}
{{- if $.Values.certManager.enabled }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: tidegate-self-signed
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
spec:
  selfSigned: {}
{{- end }}
{{- if $.Values.certManager.enabled }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: tidegate-authority
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
spec:
  isCA: true
  commonName: tidegate-authority
  secretName: tidegate-authority
  duration: "87600h"
  privateKey: {"rotationPolicy": "Never"}
  issuerRef: {"name": "tidegate-self-signed"}
{{- end }}
{{- if $.Values.certManager.enabled }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: tidegate-authority
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
spec:
  ca: {"secretName": "tidegate-authority"}
{{- end }}
{{- if $.Values.certManager.enabled }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: tidegate-webhook
  namespace: {{ print $.Release.Namespace | toJson }}
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
spec:
  dnsNames:
    - {{ print $webhookService "." $.Release.Namespace ".svc" | toJson }}
  secretName: {{ print $webhookSecret | toJson }}
  issuerRef: {"name": "tidegate-authority"}
{{- end }}
{{- if $.Values.monitoring.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: tidegate
  namespace: {{ print $.Release.Namespace | toJson }}
  labels: {{ merge (dict "app.kubernetes.io/name" "tidegate") $.Values.monitoring.labels | toJson }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
      app.kubernetes.io/component: admitter
  endpoints:
    - port: https
      path: /metrics
      interval: "30s"
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig: {"insecureSkipVerify": true}
      honorLabels: true
      relabelings:
        - targetLabel: job
          replacement: kueue-controller-manager-metrics-service
      metricRelabelings:
        - sourceLabels: ["__name__", "namespace"]
          regex: kueue_local_queue_.*;(.*)
          targetLabel: exported_namespace
          replacement: $1
        - sourceLabels: ["__name__"]
          regex: (kueue|tidegate)_.*
          targetLabel: __tmp_source
          replacement: log
        - sourceLabels: ["__name__"]
          regex: kueue_build_info|tidegate_(leader|redis_up|replica_lag_events|commit_duration.*)
          targetLabel: __tmp_source
          replacement: process
        - sourceLabels: ["__tmp_source"]
          regex: log
          targetLabel: instance
          replacement: leader
        - sourceLabels: ["__tmp_source", "pod"]
          regex: log;.+
          targetLabel: pod
          replacement: leader
        - {"action": "labeldrop", "regex": "__tmp_source"}
{{- end }}
{{- if $.Values.monitoring.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: tidegate
  namespace: {{ print $.Release.Namespace | toJson }}
  labels: {{ merge (dict "app.kubernetes.io/name" "tidegate") $.Values.monitoring.labels | toJson }}
spec: {{ $.Files.Get "monitoring/rules.yaml" | fromYaml | toJson }}
{{- end }}
{{- if $.Values.monitoring.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tidegate-prometheus
  namespace: {{ print $.Release.Namespace | toJson }}
rules:
  - apiGroups: [""]
    resources: ["services", "endpoints", "pods"]
    verbs: ["get", "list", "watch"]
  - apiGroups: ["discovery.k8s.io"]
    resources: ["endpointslices"]
    verbs: ["get", "list", "watch"]
{{- end }}
{{- if $.Values.monitoring.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tidegate-prometheus
  namespace: {{ print $.Release.Namespace | toJson }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: tidegate-prometheus
subjects:
  - kind: ServiceAccount
    name: {{ $.Values.monitoring.serviceAccount.name | toJson }}
    namespace: {{ $.Values.monitoring.serviceAccount.namespace | toJson }}
{{- end }}
{{- if $.Values.monitoring.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {"name": "tidegate-prometheus"}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kueue-metrics-reader
subjects:
  - kind: ServiceAccount
    name: {{ $.Values.monitoring.serviceAccount.name | toJson }}
    namespace: {{ $.Values.monitoring.serviceAccount.namespace | toJson }}
{{- end }}
{{- if $.Values.monitoring.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: tidegate-grafana-dashboard
  namespace: {{ print $.Release.Namespace | toJson }}
  labels: {"grafana_dashboard": "1"}
data:
  tidegate.json: {{ $.Files.Get "monitoring/grafana-dashboard.json" | toJson }}
{{- end }}
