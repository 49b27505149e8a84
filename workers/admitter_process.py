"""The `tidegate admitter` process: its configuration, its signals and the admitter itself."""

import logging
import signal
import threading
from pathlib import Path

from tidegate.engine.model.configuration import unsupported_settings
from tidegate.engine.model.files import load_configuration
from tidegate.engine.store.store import Store
from tidegate.workers.admitter import Admitter

log = logging.getLogger(__name__)


def run_admitter(redis_url: str, instance: str, config_path: Path | None) -> None:
    configuration = load_configuration(config_path)
    for warning in unsupported_settings(configuration):
        log.warning("%s: %s", config_path, warning)
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    Admitter(Store.open(redis_url, instance), configuration).run(stop)
