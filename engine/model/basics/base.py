"""The settings that every type of the model shares, so that all of them read and write Kubernetes' JSON alike."""

from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta

T = TypeVar("T")

INT32_MAX = 2**31 - 1
Int32 = Annotated[int, Meta(ge=-(2**31), le=INT32_MAX)]
Count = Annotated[int, Meta(ge=0, le=INT32_MAX)]
Positive = Annotated[int, Meta(ge=1, le=INT32_MAX)]


class Lenient(msgspec.Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    """A part of something that Kubernetes defines: fields that admission does not need are skipped."""


class Strict(Lenient, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Something that we define whole, so an unknown field is a mistake."""


def filled(default: T) -> T:
    """A default that is written out, as the API server would fill it in. A plain default is left out when encoding."""
    return msgspec.field(default_factory=lambda: default)
