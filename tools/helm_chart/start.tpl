{{- $image := print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) }}
{{- $config := deepCopy .Values.config }}
{{- if .Values.certManager.enabled }}
{{- /* cert-manager's Secret outlives its Certificate, so under the usual name it would bar the way back. */}}
{{- $management := merge ($config.internalCertManagement | default dict) (dict "webhookSecretName" "CERTIFICATE-issued") }}
{{- $_ := set $config "internalCertManagement" (set $management "enable" false) }}
{{- end }}
{{- $configText := print (toYaml $config) "\n" }}
SETTINGS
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
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (print $.Release.Namespace "/CERTIFICATE") }}
{{- end }}
{{- end }}
{{- $_ := set $crd.metadata "annotations" $annotations }}
---
{{ toYaml $crd }}
{{- end }}
