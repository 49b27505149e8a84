"""A request that is not answered, in the form that Kubernetes' clients understand."""

from http import HTTPStatus

from tidegate.adapters.kubernetes.kube.resources import Json


class RefusedError(Exception):
    def __init__(self, code: int, message: str, **details: object) -> None:
        super().__init__(message)
        self.code, self.details = HTTPStatus(code), details

    def status(self) -> Json:
        return {
            "kind": "Status",
            "apiVersion": "v1",
            "metadata": {},
            "status": "Failure",
            "message": str(self),
            "reason": self.code.phrase.replace(" ", ""),
            "details": self.details,
            "code": self.code.value,
        }
