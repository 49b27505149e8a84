"""Creating and editing objects in the real API server with one request each."""

from tests.support.waiting import eventually
from tidegate.engine.model.objects.manifests import KINDS
from tools.kubernetes.control_plane import ApiError


def collection_path(obj):
    namespace = obj["metadata"].get("namespace")
    return f"/apis/{obj['apiVersion']}{f'/namespaces/{namespace}' if namespace else ''}/{KINDS[obj['kind']].plural}"


def path_of(obj):
    return f"{collection_path(obj)}/{obj['metadata']['name']}"


def create(plane, obj, query="", user="admin"):
    return plane.request("POST", collection_path(obj) + query, obj, user=user)


def dry_run(plane, obj, user="admin"):
    return create(plane, obj, "?dryRun=All", user)


def patch(plane, obj, changes, suffix="", user="admin"):
    return plane.request("PATCH", path_of(obj) + suffix, changes, user=user)


def refusal(action, *args, **options):
    """The API server's complaint, or "" if it had none."""
    try:
        action(*args, **options)
    except ApiError as error:
        return str(error)
    return ""


def wait_until_accepted(plane, *objects):
    """The API server takes a moment to act on a new registration, and each configuration takes its own."""
    eventually(lambda: not any(refusal(dry_run, plane, obj) for obj in objects))
