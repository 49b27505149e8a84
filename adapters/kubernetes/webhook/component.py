"""The webhook as one task of the adapter's process. Jobs are accepted while Redis is down: only devices need it."""

import asyncio
import contextlib
import logging
import ssl
from datetime import UTC, datetime
from functools import partial
from urllib.parse import urlsplit

from aiohttp import web

from tidegate.adapters.kubernetes.devices.queued_claims import keep_claim_with_its_pod, label_claims
from tidegate.adapters.kubernetes.devices.review import AllocationReview, ReadRecords
from tidegate.adapters.kubernetes.jobs.stray_pods.marks_review import review_marks
from tidegate.adapters.kubernetes.kinds.batch.review import review_child_job, review_switch
from tidegate.adapters.kubernetes.kinds.integration import Integration
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.pods.pod import Pod
from tidegate.adapters.kubernetes.kinds.registry import enabled_integrations
from tidegate.adapters.kubernetes.kinds.rendered.spark import gate_driver
from tidegate.adapters.kubernetes.kinds.reviewing.child import ChildReview
from tidegate.adapters.kubernetes.kinds.reviewing.elastic import refuse_release_of_pod
from tidegate.adapters.kubernetes.kinds.reviewing.job import DEFAULT_QUEUE, ReviewContext
from tidegate.adapters.kubernetes.kinds.reviewing.successor import wait_for_earlier_pods
from tidegate.adapters.kubernetes.kinds.scalable import Listing, ScalableObjects
from tidegate.adapters.kubernetes.kinds.topology import TOPOLOGY_GATE
from tidegate.adapters.kubernetes.kube.admission_review import Review, Reviewer
from tidegate.adapters.kubernetes.kube.api import ApiError
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.names import SEAT
from tidegate.adapters.kubernetes.kube.resources import LOCAL_QUEUES, Json
from tidegate.adapters.kubernetes.webhook import certificates
from tidegate.adapters.kubernetes.webhook.configurations import Registration
from tidegate.adapters.kubernetes.webhook.endpoint import Endpoint
from tidegate.adapters.kubernetes.webhook.grace_periods import limit_grace_periods, refuse_long_deletion
from tidegate.adapters.kubernetes.webhook.hooks import paths
from tidegate.adapters.kubernetes.webhook.job_templates import set_replacement_policies
from tidegate.adapters.kubernetes.webhook.larger_pods import review_larger_pod
from tidegate.adapters.kubernetes.webhook.pod_selectors import refuse_unsafe_selectors
from tidegate.adapters.kubernetes.webhook.queue_objects import check_queue_object, guard_workload
from tidegate.adapters.kubernetes.webhook.registrar import LINGER_S, Registrar, own_user_name
from tidegate.adapters.kubernetes.webhook.removed_pods import review_dismissed_pod, review_interrupted_pod
from tidegate.adapters.kubernetes.webhook.server import application
from tidegate.adapters.kubernetes.webhook.topology_levels import TopologyLevels
from tidegate.adapters.kubernetes.webhook.unqueued_kinds import warn_of_unqueued_kind
from tidegate.engine.errors import TidegateError
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.config.process_settings import listening_host

log = logging.getLogger(__name__)

_CHECK_EVERY_S = 15.0
_RETRY_S = 1.0


class WebhookServer:
    """Make it before the cluster's informers start, and run `run()` as a task on every replica.

    With a `url` the process is outside the cluster. Replicas there have an address each, and the leader's is the one
    registered, so they must be told through `set_leading`.
    """

    def __init__(self, cluster: Cluster, scope: JobScope, read_records: ReadRecords, url: str | None = None) -> None:
        self.ready = asyncio.Event()
        self._api, self._config = cluster.api, cluster.config
        self._context = ReviewContext(cluster, scope)
        self._endpoint = Endpoint.of(cluster.config, url)
        self._integrations = enabled_integrations(cluster.config)
        self._allocations = AllocationReview(cluster, read_records)
        self._levels = TopologyLevels(cluster)
        self._registrar = Registrar(cluster.api)
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self._keys: certificates.Keys = {}
        self._user = ""
        self._leading = False
        self._scalable: ScalableObjects | None = None
        self._due = asyncio.Event()
        self._default_queue_namespaces: set[str] = set()
        self._local_queues = cluster.informer(LOCAL_QUEUES)
        self._local_queues.handlers.append(self._note_local_queue)

    def set_leading(self, leading: bool) -> None:
        if leading and not self._leading:
            self._due.set()
        self._leading = leading
        if not leading:
            self._scalable = None

    def follow(self, scalable: ScalableObjects) -> None:
        """Keeps these registered for as long as it leads."""
        if self._address():
            self._scalable, scalable.register = scalable, self._due.set

    async def needs_a_new_address(self) -> bool:
        """Whether running would point the cluster at a URL that it does not call yet."""
        return bool(self._endpoint.url) and not await self._registrar.points_at(self._endpoint)

    async def run(self) -> None:
        if (address := self._address()) is None:
            log.warning("no webhook: a Job that is created unsuspended runs until it is noticed. See --webhook-url")
            self.ready.set()
            return
        await self._context.cluster.signer.is_ready.wait()
        runner = web.AppRunner(application(self._reviewers()), access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            await self._listen(runner, *address)
            while True:
                self._due.clear()
                pause_s = await self._refresh()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._due.wait(), pause_s)
        finally:
            await runner.cleanup()

    def _address(self) -> tuple[str, int] | None:
        given = self._config.webhook
        if self._endpoint.url:
            return given.host or self._endpoint.host, urlsplit(self._endpoint.url).port or 443
        if given.port and self._api.credentials.namespace:  # only a pod can be behind the Service
            return given.host, given.port
        return (given.host, given.port) if given.port and given.host else None

    async def _listen(self, runner: web.AppRunner, host: str, port: int) -> None:
        try:
            await web.TCPSite(runner, listening_host(host) or None, port, ssl_context=self._tls).start()
        except OSError as error:
            raise TidegateError(f"the webhook cannot listen on {host}:{port}: {error.strerror or error}") from None

    async def _refresh(self) -> float:
        """Renews and registers whatever is due, and returns how long that lasts."""
        try:
            await self._load_keys()
            self._user = self._user or await own_user_name(self._api)
            if not self._endpoint.url or self._leading or not await self._registrar.points_elsewhere(self._endpoint):
                await self._registrar.register_conversion(self._endpoint)
                followed = self._scalable
                with followed.registering() if followed and followed.is_complete else contextlib.nullcontext() as names:
                    await self._register(may_narrow=self._local_queues.synced.is_set(), scalable=names)
        except (ApiError, OSError) as error:
            lost_a_race = isinstance(error, ApiError) and error.status == 409
            log.log(logging.DEBUG if lost_a_race else logging.WARNING, "cannot set up the webhook: %s", error)
            return _RETRY_S
        if not self.ready.is_set():
            log.info("the webhook is ready at %s", self._endpoint.url or self._endpoint.host)
            self.ready.set()
        return LINGER_S if self._registrar.has_lingering_namespaces else _CHECK_EVERY_S

    async def _load_keys(self) -> None:
        management, endpoint = self._config.internal_cert_management, self._endpoint
        if endpoint.url:
            keys = certificates.renewed(self._keys, endpoint.host, datetime.now(UTC))
        elif management.enable:
            secret = management.webhook_secret_name
            keys = await certificates.shared_keys(self._api, endpoint.namespace, secret, endpoint.host)
        else:
            keys = certificates.keys_in(self._config.webhook.cert_dir)
        if keys != self._keys:
            certificates.serve_with(self._tls, keys)
            self._keys, self._endpoint = keys, endpoint._replace(authorities_pem=keys.get("ca.crt", b""))

    async def _register(self, *more_namespaces: str, may_narrow: bool, scalable: Listing | None = None) -> None:
        namespaces = {*self._default_queue_namespaces, *more_namespaces}
        wanted = Registration(self._config, self._endpoint, self._user, self._integrations, namespaces, scalable)
        await self._registrar.register_admission(wanted, may_narrow=may_narrow)

    def _note_local_queue(self, old: Json | None, new: Json | None) -> None:
        metadata = (new or old or {})["metadata"]
        if metadata["name"] == DEFAULT_QUEUE and not (old and new):
            change = self._default_queue_namespaces.add if new else self._default_queue_namespaces.discard
            change(metadata["namespace"])
            self._due.set()

    def _reviewers(self) -> dict[str, Reviewer]:
        jobs = {paths.mutation_of(each.resource): partial(self._review_job, each) for each in self._integrations}
        return {
            **jobs,
            paths.ALLOCATION: self._allocations,
            paths.CHILD_JOB: partial(review_child_job, self._context),
            paths.CHILD_DELETION: lambda review: ChildReview(*self._context, review).check_deletion(),
            paths.CLAIMING_POD: partial(label_claims, self._api),
            paths.DISMISSED_POD: partial(review_dismissed_pod, self._context),
            paths.DRIVER: partial(gate_driver, self._context),
            paths.ELASTIC_POD: refuse_release_of_pod,
            paths.INTERRUPTED_POD: partial(review_interrupted_pod, self._context),
            paths.LARGER_POD: partial(review_larger_pod, self._context),
            paths.LONG_DELETION: partial(refuse_long_deletion, self._context),
            paths.MARKS: partial(review_marks, self._context),
            paths.PLACED_POD: _refuse_leaving_its_place,
            paths.QUEUED_CLAIM: partial(keep_claim_with_its_pod, self._api),
            paths.RESIZED_POD: partial(_refuse_growth, self._context),
            paths.SEATED_POD: _refuse_taking_a_seat,
            paths.SUCCESSOR: partial(wait_for_earlier_pods, self._context),
            paths.SWITCHED_JOB: partial(review_switch, self._context),
            paths.GUARD: guard_workload,
            paths.VALIDATE: self._validate,
            paths.WARN: _warn_of_unmanaged_namespace,
            paths.WARN_OF_KIND: partial(warn_of_unqueued_kind, self._context.cluster.config),
        }

    async def _review_job(self, kind: Integration, review: Review) -> None:
        await kind.review(self._context, review)
        if self._context.scope.asks_to_be_queued(review.obj):
            limit_grace_periods(self._context, review)
            set_replacement_policies(review)
            refuse_unsafe_selectors(self._context, review)
            self._levels.warn_of_unknown(review)

    async def _validate(self, review: Review) -> None:
        check_queue_object(review)
        self._levels.warn_of_unknown(review)
        metadata = review.obj["metadata"]
        is_new = review.old is None and not review.dry_run and self.ready.is_set()
        if is_new and (review.obj["kind"], metadata["name"]) == (LOCAL_QUEUES.kind, DEFAULT_QUEUE):
            # Before the queue exists, so that no job that follows it in the same file slips past.
            try:
                await self._register(metadata["namespace"], may_narrow=False)
            except ApiError as error:
                log.info("the default queue of %s will be registered in a moment: %s", metadata["namespace"], error)


async def _refuse_growth(context: ReviewContext, review: Review) -> None:
    old, new = (Pod(each, context.cluster.signer) for each in (review.old or review.obj, review.obj))
    if not new.fits(old.spec):
        raise InvalidError("spec.containers", "a Pod that runs on its job's quota cannot be resized to take more")


async def _refuse_leaving_its_place(review: Review) -> None:
    raise InvalidError("spec.schedulingGates", f"{TOPOLOGY_GATE} is removed when the Pod is sent to its node")


async def _refuse_taking_a_seat(review: Review) -> None:
    raise InvalidError("", f"only Tidegate may change the gate and the label {SEAT}, by which it counts the Pod")


async def _warn_of_unmanaged_namespace(review: Review) -> None:
    namespace = review.obj["metadata"]["namespace"]
    review.warnings.append(f"the queue label has no effect: Tidegate does not manage the namespace {namespace}")
