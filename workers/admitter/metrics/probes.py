"""The admitter's liveness and readiness probes. A standby is ready too, or a rolling update would never end."""

from http import HTTPStatus

from tidegate.engine.model.config.process_settings import Health
from tidegate.engine.store.redis.connection import RedisError, id_order
from tidegate.engine.store.store import Store
from tidegate.workers.admitter.admitter import Admitter
from tidegate.workers.admitter.metrics.server import Reply, Routes

_READY_WITHIN_EVENTS = 20_000

_OK = Reply(HTTPStatus.OK, b"ok\n")


def probe_routes(admitter: Admitter, store: Store, health: Health) -> Routes:
    """Liveness does not depend on Redis: restarting the admitter would not bring Redis back."""
    return {
        "/" + health.liveness_endpoint_name.lstrip("/"): lambda: _OK,
        "/" + health.readiness_endpoint_name.lstrip("/"): lambda: _readiness(admitter, store),
    }


def _readiness(admitter: Admitter, store: Store) -> Reply:
    try:
        _, last_seq = id_order(store.log.tail())
    except RedisError:
        return Reply(HTTPStatus.SERVICE_UNAVAILABLE, b"Redis cannot be reached\n")
    if (behind := last_seq - admitter.replica.state.base.seq) > _READY_WITHIN_EVENTS:
        return Reply(HTTPStatus.SERVICE_UNAVAILABLE, f"loading: {behind} events behind the log\n".encode())
    return _OK
