"""The chart's files. Its folder is deploy/ itself, so that it can read the large files that kustomize uses too."""

import json
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from tidegate.adapters.kubernetes.install.installation import parts_of
from tidegate.adapters.kubernetes.install.options import choose
from tidegate.engine.model.yaml_output import as_yaml
from tools.helm_chart import additions, variants
from tools.helm_chart.template_text import Switch, documents, with_expressions
from tools.helm_chart.values import default_values, values_schema
from tools.monitoring.monitoring_files import DEPLOY

_HEADING = "Made by `make deploy` with tools/helm_chart."
# Helm makes the namespace, and start.tpl has the CRDs.
_LEFT_OUT = ("namespace.yaml", "crds.yaml")


def chart_files() -> dict[Path, str]:
    chart = {
        "apiVersion": "v2",
        "name": "tidegate",
        "description": "Batch queues with quotas, in place of Kueue",
        "version": version("tidegate"),
        "appVersion": version("tidegate"),
    }
    return {
        DEPLOY / "Chart.yaml": f"# {_HEADING}\n{as_yaml([chart])}",
        DEPLOY / "values.yaml": f"# {_HEADING} docs/install.md explains the values.\n{as_yaml([default_values()])}",
        DEPLOY / "values.schema.json": _one_line_each(values_schema()) + "\n",
        DEPLOY / "templates" / "installation.yaml": "\n".join(_template()) + "\n",
    }


def _template() -> Iterator[str]:
    yield f"{{{{- /* {_HEADING} */}}}}"
    start = Path(__file__).with_name("start.tpl").read_text(encoding="utf-8").rstrip()
    yield start.replace("SETTINGS", "\n".join(variants.declarations())).replace("CERTIFICATE", additions.CERTIFICATE)

    chosen = variants.variants()
    parts = {switch: parts_of(options) for switch, options in chosen.items()}
    constant = [
        name for name, part in parts_of(choose()).items() if all(each.get(name) == part for each in parts.values())
    ]
    for name in constant:
        yield f'---\n{{{{ .Files.Get "base/{name}" }}}}'

    objects: dict[Switch, list[additions.Json]] = {}
    for switch, its_parts in parts.items():
        objects[switch] = [
            obj for name, part in its_parts.items() if name not in (*_LEFT_OUT, *constant) for obj in part
        ]
        for obj in objects[switch]:
            additions.adapt(obj, has_cert_manager=switch == variants.CERT_MANAGER)
    objects[variants.CERT_MANAGER] += additions.cert_manager_objects(chosen[variants.CERT_MANAGER])
    objects[variants.OPENSHIFT] = list(additions.without_volume_group(objects[variants.OPENSHIFT]))
    objects[variants.MONITORING] += additions.monitoring_objects()
    yield from documents({switch: with_expressions(each, variants.MARKERS) for switch, each in objects.items()})


def _one_line_each(value: object, indent: str = "") -> str:
    """JSON with a line for each section of the values or of the configuration."""
    if not isinstance(value, dict) or len(indent) == 4:
        return json.dumps(value)
    lines = (f"{indent}  {json.dumps(key)}: {_one_line_each(each, indent + '  ')}" for key, each in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


if __name__ == "__main__":
    for path, text in chart_files().items():
        path.write_text(text, encoding="utf-8")
