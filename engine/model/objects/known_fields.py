"""Refuses an unknown field in a submitted Job or Workload, as the API server would.

Our types read only what admission needs and skip the rest, so a misspelt `resources` would ask for nothing. The fields
are those of Kubernetes 1.34, in each object on the way to something that admission reads.
"""

from tidegate.engine.model.basics.errors import InvalidError, did_you_mean, shown

_NAMES = {
    "Job": "apiVersion kind metadata spec status",
    "ObjectMeta": """annotations creationTimestamp deletionGracePeriodSeconds deletionTimestamp finalizers generateName
        generation labels managedFields name namespace ownerReferences resourceVersion selfLink uid""",
    "JobSpec": """activeDeadlineSeconds backoffLimit backoffLimitPerIndex completionMode completions managedBy
        manualSelector maxFailedIndexes parallelism podFailurePolicy podReplacementPolicy selector successPolicy suspend
        template ttlSecondsAfterFinished""",
    "PodTemplateSpec": "metadata spec",
    "PodSpec": """activeDeadlineSeconds affinity automountServiceAccountToken containers dnsConfig dnsPolicy
        enableServiceLinks ephemeralContainers hostAliases hostIPC hostNetwork hostPID hostUsers hostname
        hostnameOverride imagePullSecrets initContainers nodeName nodeSelector os overhead preemptionPolicy priority
        priorityClassName readinessGates resourceClaims resources restartPolicy runtimeClassName schedulerName
        schedulingGates securityContext serviceAccount serviceAccountName setHostnameAsFQDN shareProcessNamespace
        subdomain terminationGracePeriodSeconds tolerations topologySpreadConstraints volumes""",
    "Container": """args command env envFrom image imagePullPolicy lifecycle livenessProbe name ports readinessProbe
        resizePolicy resources restartPolicy restartPolicyRules securityContext startupProbe stdin stdinOnce
        terminationMessagePath terminationMessagePolicy tty volumeDevices volumeMounts workingDir""",
    "ResourceRequirements": "claims limits requests",
    "Toleration": "effect key operator tolerationSeconds value",
    "Affinity": "nodeAffinity podAffinity podAntiAffinity",
    "NodeAffinity": "preferredDuringSchedulingIgnoredDuringExecution requiredDuringSchedulingIgnoredDuringExecution",
    "NodeSelector": "nodeSelectorTerms",
    "NodeSelectorTerm": "matchExpressions matchFields",
    "NodeSelectorRequirement": "key operator values",
}
FIELDS = {type_name: frozenset(names.split()) for type_name, names in _NAMES.items()}

_PARTS = {
    "Job": {"metadata": "ObjectMeta", "spec": "JobSpec"},
    "JobSpec": {"template": "PodTemplateSpec"},
    "Workload": {"metadata": "ObjectMeta", "spec": "WorkloadSpec"},
    "WorkloadSpec": {"podSets": "PodSet"},
    "PodSet": {"template": "PodTemplateSpec"},
    "PodTemplateSpec": {"metadata": "ObjectMeta", "spec": "PodSpec"},
    "PodSpec": {
        "containers": "Container",
        "initContainers": "Container",
        "resources": "ResourceRequirements",
        "tolerations": "Toleration",
        "affinity": "Affinity",
    },
    "Container": {"resources": "ResourceRequirements"},
    "Affinity": {"nodeAffinity": "NodeAffinity"},
    "NodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": "NodeSelector"},
    "NodeSelector": {"nodeSelectorTerms": "NodeSelectorTerm"},
    "NodeSelectorTerm": {"matchExpressions": "NodeSelectorRequirement"},
}
"""The type of each field that is looked into. A Workload's own types are strict already."""

# Kubernetes 1.35 to 1.37 added these. Admission reads none of them.
_NEWER = {"JobSpec": ("scheduling",), "PodSpec": ("evictionResponders", "schedulingGroup", "workloadRef")}


def check_known_fields(data: object, type_name: str, path: str = "") -> None:
    """`type_name` is a manifest's kind, or Kubernetes' name for a part of it."""
    if isinstance(data, list):
        for index, item in enumerate(data):
            check_known_fields(item, type_name, f"{path}[{index}]")
    elif isinstance(data, dict):
        prefix, known = f"{path}." if path else "", FIELDS.get(type_name)
        for name in data:
            if known and name not in known and name not in _NEWER.get(type_name, ()):
                raise InvalidError(prefix + shown(name).strip("'"), f"unknown field{_hint(str(name), type_name)}")
        for name, part in _PARTS.get(type_name, {}).items():
            check_known_fields(data.get(name), part, prefix + name)


def _hint(name: str, type_name: str) -> str:
    if homes := [other for other, fields in FIELDS.items() if name in fields]:
        return f" here; it belongs in a {' or '.join(homes)}, so check its indentation"
    known = sorted(FIELDS[type_name])
    return did_you_mean(name, known) or (f"; use {', '.join(known)}" if len(known) <= 5 else "")
