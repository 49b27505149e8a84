"""The pod templates in an object of any kind, for checks that need to know nothing else about it."""

from collections.abc import Iterator

from tidegate.adapters.kubernetes.kube.resources import Json


def pod_templates(value: object, path: str = "") -> Iterator[tuple[str, Json]]:
    """Each with the prefix of its fields, such as `spec.template.`. A Pod is its own template."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from pod_templates(item, f"{path.removesuffix('.')}[{index}].")
    elif isinstance(value, dict):
        if isinstance(value.get("spec"), dict) and "containers" in value["spec"]:
            yield path, value
            return
        for name, item in value.items():
            if name not in ("metadata", "status"):
                yield from pod_templates(item, f"{path}{name}.")
