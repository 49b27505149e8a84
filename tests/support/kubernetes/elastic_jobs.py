"""What the tests of elastic jobs share."""

from tests.support.kubernetes.tenant import deleting
from tests.support.waiting import eventually_equal
from tidegate.adapters.kubernetes.kinds.elasticity import has_elastic_gate
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS
from tidegate.engine.model.basics import labels

ELASTIC = {labels.ELASTIC_JOB: "true"}


def elastic_job(tenant, name, parallelism, **options):
    return tenant.job(name, annotations=ELASTIC, **{"parallelism": parallelism, "completions": 99, **options})


def scale(tenant, name, parallelism):
    tenant.patch(JOBS, name, {"spec": {"parallelism": parallelism}})


def wait_released(tenant, prefix, released, held_back=0):
    """Returns the names of the live pods of each sort."""

    def names():
        pods = (pod for pod in tenant.list(PODS) if pod["metadata"]["name"].startswith(prefix) and not deleting(pod))
        live = [pod for pod in pods if pod["status"]["phase"] in ("Pending", "Running")]
        return [[pod["metadata"]["name"] for pod in live if has_elastic_gate(pod) == each] for each in (False, True)]

    eventually_equal(lambda: [len(each) for each in names()], [released, held_back])
    return names()
