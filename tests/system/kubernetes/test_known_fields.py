"""A submitted Job may have exactly the fields that the API server knows."""

from tidegate.engine.model.objects.known_fields import FIELDS


def test_the_fields_are_the_api_servers(control_plane):
    schemas = control_plane.request("GET", "/openapi/v3/apis/batch/v1")["components"]["schemas"]
    served = {name.rpartition(".")[2]: set(schema.get("properties", ())) for name, schema in schemas.items()}
    assert {name: served[name] for name in FIELDS} == FIELDS
