"""Reading a request's parameters, and cutting a list into pages."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from tidegate.engine.errors import TidegateError

Json = dict[str, Any]
Text = Annotated[str, Meta(max_length=512)]

T = TypeVar("T")


class NoSuchPageError(TidegateError):
    """What a page is about does not exist, or no longer does."""


class Parameters(msgspec.Struct, rename="camel", frozen=True):
    pass


P = TypeVar("P", bound=Parameters)


class Search(Parameters, frozen=True):
    q: Text = ""
    page: Annotated[int, Meta(ge=1)] = 1
    size: Annotated[int, Meta(ge=1, le=500)] = 50

    @property
    def words(self) -> list[str]:
        """A name must contain each. Names have no capitals."""
        return list(dict.fromkeys(self.q.lower().split()))[:8]

    def finds(self, name: str) -> bool:
        return all(word in name for word in self.words)


def parse(query: Mapping[str, str], kind: type[P]) -> P:
    try:
        return msgspec.convert({name: value for name, value in query.items() if value}, kind, strict=False)
    except msgspec.ValidationError as error:
        raise TidegateError(f"The address has a bad parameter: {error}") from None


def page_of(items: Sequence[T], search: Search, row: Callable[[T], Json]) -> Json:
    """Past the end it is the last page, since a list can shrink under its reader."""
    pages = max(1, -(-len(items) // search.size))
    page = min(search.page, pages)
    start = (page - 1) * search.size
    rows = [row(item) for item in items[start : start + search.size]]
    return {"items": rows, "total": len(items), "page": page, "pages": pages, "start": start}
