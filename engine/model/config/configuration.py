"""Kueue's Configuration file, whole: a file that Kueue takes must load here, and a typo must not."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from tidegate.engine.model.basics.base import Count
from tidegate.engine.model.basics.duration import Duration, duration_ms
from tidegate.engine.model.basics.errors import InvalidError, check_distinct, convert_without_nulls
from tidegate.engine.model.basics.labels import NAMESPACE_NAME
from tidegate.engine.model.basics.meta import LabelRequirement, LabelSelector
from tidegate.engine.model.basics.names import Label, check_label_key, check_resource_name
from tidegate.engine.model.basics.quantity import Quantity, check_signed_quantity
from tidegate.engine.model.config import process_settings as process
from tidegate.engine.model.config.device_mappings import DeviceClassMapping, check_device_mappings
from tidegate.engine.model.config.job_kinds import check_job_kinds
from tidegate.engine.model.config.metric_settings import Metrics
from tidegate.engine.model.config.settings import Section, Settings

DEFAULT_NAMESPACE = "tidegate-system"

Strategy = Literal["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
_KindVersionGroup = Annotated[str, Meta(pattern=r"^[^.]+\.[^.]+\..+\Z", extra={"rule": "Kind.version.group"})]
_BOTH_STRATEGIES: tuple[Strategy, ...] = ("LessThanOrEqualToFinalShare", "LessThanInitialShare")

# Gates of features that are always on here. Every other gate is off unless the file turns it on.
ALWAYS_ON_GATES = frozenset(
    {
        "AdmissionFairSharing",
        "AdmissionGatedBy",
        "ElasticJobsViaWorkloadSlices",
        "AssignQueueLabelsForPods",
        "ConfigurableResourceTransformations",
        "FlavorFungibility",
        "HierarchicalCohorts",
        "KueueDRAIntegration",
        "KueueDRAIntegrationExtendedResource",
        "KueueDRAIntegrationPartitionableDevices",
        "LendingLimit",
        "LocalQueueDefaulting",
        "LocalQueueMetrics",
        "ManagedJobsNamespaceSelectorAlwaysRespected",
        "ObjectRetentionPolicies",
        "PartialAdmission",
        "PrioritySortingWithinCohort",
        "ReclaimablePods",
        "SparkApplicationIntegration",
    }
)


class Integrations(Section, frozen=True, kw_only=True):
    frameworks: tuple[str, ...] = ("batch/job",)
    """The Kubernetes adapter knows the names, and checks them."""
    external_frameworks: tuple[_KindVersionGroup, ...] = ()
    label_keys_to_copy: tuple[str, ...] = ()

    def validate(self) -> None:
        check_distinct(self.frameworks, "integrations.frameworks[{}]")
        check_distinct(self.external_frameworks, "integrations.externalFrameworks[{}]")
        for index, key in enumerate(self.label_keys_to_copy):
            check_label_key(key, f"integrations.labelKeysToCopy[{index}]")


class RequeuingStrategy(Section, frozen=True, kw_only=True):
    timestamp: Literal["Eviction", "Creation"] = "Eviction"
    backoff_limit_count: Count | None = None
    backoff_base_seconds: Count = 60
    backoff_max_seconds: Count = 3600


class WaitForPodsReady(Section, frozen=True, kw_only=True):
    """In force even if left out; only the gate DisableWaitForPodsReady turns it off."""

    timeout: Duration = "30m"
    recovery_timeout: Duration | None = None  # None means the same as `timeout`, and 0s means none
    block_admission: bool = False
    requeuing_strategy: RequeuingStrategy = RequeuingStrategy()


class FairSharingSettings(Section, frozen=True, kw_only=True):
    preemption_strategies: tuple[Strategy, ...]

    def validate(self) -> None:
        if len(self.preemption_strategies) != 1 and self.preemption_strategies != _BOTH_STRATEGIES:
            problem = f"must be {' or '.join(_BOTH_STRATEGIES)}, or both in that order"
            raise InvalidError("fairSharing.preemptionStrategies", problem)


class AdmissionFairSharing(Section, frozen=True, kw_only=True):
    usage_half_life_time: Duration = "0s"
    usage_sampling_interval: Duration = "5m"
    resource_weights: dict[str, Annotated[float, Meta(ge=0, le=1e60)]] = {}

    def validate(self) -> None:
        if duration_ms(self.usage_sampling_interval) == 0:
            raise InvalidError("admissionFairSharing.usageSamplingInterval", "must be greater than 0")


class Transformation(Section, frozen=True, kw_only=True):
    input: str
    strategy: Literal["Retain", "Replace"] = "Retain"
    multiply_by: str = ""
    outputs: dict[str, Quantity] = {}


class Resources(Section, frozen=True, kw_only=True):
    exclude_resource_prefixes: tuple[str, ...] = ()
    transformations: tuple[Transformation, ...] = ()
    quota_check_strategy: Literal["BlockUndeclared", "IgnoreUndeclared"] = "BlockUndeclared"
    device_class_mappings: tuple[DeviceClassMapping, ...] = ()

    def validate(self) -> None:
        if self.quota_check_strategy == "IgnoreUndeclared" and self.exclude_resource_prefixes:
            problem = "must be empty when quotaCheckStrategy is IgnoreUndeclared"
            raise InvalidError("resources.excludeResourcePrefixes", problem)
        check_distinct((rule.input for rule in self.transformations), "resources.transformations[{}].input")
        for index, rule in enumerate(self.transformations):
            at = f"resources.transformations[{index}]"
            check_resource_name(rule.input, f"{at}.input")
            for name, factor in rule.outputs.items():
                check_resource_name(name, f"{at}.outputs")
                check_signed_quantity(factor, f"{at}.outputs[{name}]")
        check_device_mappings(self.device_class_mappings)


class WorkloadRetention(Section, frozen=True, kw_only=True):
    after_finished: Duration | None = None
    after_deactivated_by_kueue: Duration | None = None


class ObjectRetentionPolicies(Section, frozen=True, kw_only=True):
    workloads: WorkloadRetention = WorkloadRetention()


class Configuration(Section, frozen=True, kw_only=True):
    api_version: Literal["config.kueue.x-k8s.io/v1beta2"] = "config.kueue.x-k8s.io/v1beta2"
    kind: Literal["Configuration"] = "Configuration"
    namespace: Label = DEFAULT_NAMESPACE
    manage_jobs_without_queue_name: bool = False
    managed_jobs_namespace_selector: LabelSelector | None = None
    integrations: Integrations = Integrations()
    wait_for_pods_ready: WaitForPodsReady = WaitForPodsReady()
    fair_sharing: FairSharingSettings | None = None
    admission_fair_sharing: AdmissionFairSharing | None = None
    resources: Resources = Resources()
    object_retention_policies: ObjectRetentionPolicies = ObjectRetentionPolicies()
    feature_gates: dict[str, bool] = {}
    metrics: Metrics = Metrics()
    health: process.Health = process.Health()
    webhook: process.WebhookSettings = process.WebhookSettings()
    internal_cert_management: process.InternalCertManagement = process.InternalCertManagement()
    client_connection: process.ClientConnection = process.ClientConnection()
    leader_election: process.LeaderElection | None = None
    multi_kueue: process.MultiKueue | None = None
    controller: process.Controller | None = None
    pprof_bind_address: str = ""
    tls: process.Tls | None = None
    visibility_server: process.VisibilityServer | None = None
    tidegate: Settings = Settings()

    def gate(self, name: str) -> bool:
        return self.feature_gates.get(name, name in ALWAYS_ON_GATES)

    @property
    def managed_namespaces(self) -> LabelSelector:
        """The namespaces whose jobs are queued. Ours is left out unasked, as a selector from Kueue cannot name it."""
        given = self.managed_jobs_namespace_selector or LabelSelector()
        others = LabelRequirement(key=NAMESPACE_NAME, operator="NotIn", values=("kube-system", self.namespace))
        if others in given.match_expressions:
            return given
        return LabelSelector(match_labels=given.match_labels, match_expressions=(*given.match_expressions, others))

    def validate(self) -> None:
        for section in (
            self.integrations,
            self.fair_sharing,
            self.admission_fair_sharing,
            self.resources,
            self.metrics,
        ):
            if section is not None:
                section.validate()
        check_job_kinds(self.tidegate.kubernetes.job_kinds, "tidegate.kubernetes.jobKinds")
        self.managed_namespaces.validate("managedJobsNamespaceSelector")
        given = self.managed_jobs_namespace_selector
        if given is not None and given.matches({NAMESPACE_NAME: "kube-system"}):
            raise InvalidError("managedJobsNamespaceSelector", "must not match the namespace kube-system")
        profile = (self.multi_kueue or process.MultiKueue()).cluster_profile
        if profile.access_providers and profile.credentials_providers:
            raise InvalidError("multiKueue.clusterProfile", "takes accessProviders or credentialsProviders, not both")


def parse_configuration(data: object) -> Configuration:
    """Plain data, in either API version, as a valid Configuration."""
    if isinstance(data, dict) and data.get("apiVersion") == "config.kueue.x-k8s.io/v1beta1":
        data = _upgraded(data)
    configuration = convert_without_nulls(data, Configuration)
    configuration.validate()
    return configuration


def _upgraded(old: dict[str, Any]) -> dict[str, Any]:
    """In v1beta1 two sections have an `enable` switch and other defaults, and two more no longer mean anything."""
    new = {key: value for key, value in old.items() if key not in ("apiVersion", "queueVisibility")}
    if isinstance(new.get("integrations"), dict):
        new["integrations"] = {key: value for key, value in new["integrations"].items() if key != "podOptions"}
    new["fairSharing"] = _if_enabled(old, "fairSharing", {"preemptionStrategies": list(_BOTH_STRATEGIES)})
    new["waitForPodsReady"] = _if_enabled(old, "waitForPodsReady", {"timeout": "5m", "blockAdmission": True})
    if new["waitForPodsReady"] is None and isinstance(gates := new.get("featureGates") or {}, dict):
        new["featureGates"] = {"DisableWaitForPodsReady": True} | gates
    return new


def _if_enabled(old: dict[str, Any], name: str, defaults: dict[str, Any]) -> object:
    section = old.get(name)
    if not isinstance(section, dict):
        return section
    if not isinstance(section.get("enable", False), bool):
        raise InvalidError(f"{name}.enable", "must be true or false")
    given = {key: value for key, value in section.items() if key != "enable" and value not in (None, [])}
    return defaults | given if section.get("enable") else None


_SWITCHABLE_GATES = ("CustomMetricLabels", "DisableWaitForPodsReady")


def unsupported_settings(config: Configuration) -> list[str]:
    """One warning for each valid setting that has no effect here, so that none is ignored in silence."""
    ignored: list[tuple[str, object, str]] = [
        ("leaderElection", config.leader_election, "leaders are elected in Redis"),
        ("multiKueue", config.multi_kueue, "MultiKueue is not supported"),
        ("controller", config.controller, "there are no per-kind workers to size"),
        ("pprofBindAddress", config.pprof_bind_address not in ("", "0"), "there is no Go profiler"),
        ("tls", config.tls, "the webhook takes TLS 1.2 or later, with Python's default ciphers"),
        (
            "resources.deviceClassMappings[].sources[].capacity",
            any("capacity" in source for each in config.resources.device_class_mappings for source in each.sources),
            "consumable capacity is not supported, so jobs that claim those classes wait",
        ),
        (
            "visibilityServer.bindAddress",
            config.visibility_server and process.listening_host(config.visibility_server.bind_address),
            "its pods listen on every address",
        ),
        (
            "metrics.customLabels",
            config.metrics.custom_labels and not config.gate("CustomMetricLabels"),
            "the feature gate CustomMetricLabels is off",
        ),
    ]
    for gate, on in config.feature_gates.items():
        reason = "the feature is always on" if gate in ALWAYS_ON_GATES else "there is no such feature here"
        ignored.append(
            (f"featureGates.{gate}", gate not in _SWITCHABLE_GATES and on != (gate in ALWAYS_ON_GATES), reason)
        )
    return [f"{field} has no effect: {reason}" for field, given, reason in ignored if given]
