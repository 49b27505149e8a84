"""Finds the workloads that a job's name means. It is given those of one namespace, so it can hint at no other."""

import re

from tidegate.engine.answers import words
from tidegate.engine.model.basics.errors import shown
from tidegate.engine.model.objects.manifests import KINDS
from tidegate.engine.protocol.records import Workload
from tidegate.workers.following.journal import Story
from tidegate.workers.visibility.refusal import RefusedError

_NAMES_COMPARED = 1000
_SHORT_NAMES = dict.fromkeys((*KINDS["Workload"].short_names, "wl"), "workload")
_SHORT_NAMES |= {"po": "pod", "sts": "statefulset", "deploy": "deployment", "cj": "cronjob"}
_SHORT_NAMES |= {"lws": "leaderworkerset", "aw": "appwrapper", "sparkapp": "sparkapplication"}
_RANDOM_END = 5
_LONGEST_POD_NAME = 63


def named(stories: list[Story], namespace: str, given_kind: str, name: str) -> list[Story]:
    """`given_kind` is as kubectl takes it, or empty for any. There is at least one, and the order is kept."""
    word = given_kind.lower().partition(".")[0]
    kind = _SHORT_NAMES.get(word, word)
    found = [each for each in stories if any(_means(kind, its) for its in _kinds_called(each.workload, name))]
    found = found or [each for each in stories if _is_made_by(each.workload, kind, name)]
    if not found:
        what = f"{given_kind or 'job'} {shown(name)} has no workload in namespace {namespace}"
        raise RefusedError(404, f"{what}; {_hint(stories, name)}", name=name)
    return found


def most_wanted(found: list[Story], name: str, live: list[Story]) -> Story:
    """The one to explain: the oldest that waits, or else the newest. `live` are those that still exist."""
    unfinished = [each for each in live if not each.workload.outcome]
    if len(rivals := {_label(each.workload) for each in unfinished if _owner_name(each.workload) == name}) > 1:
        raise RefusedError(400, f"{shown(name)} could be {words.listed(sorted(rivals), 8, 'or')}; say which")
    return next((each for each in unfinished if each.workload.state == "Pending"), (unfinished or found)[-1])


def _means(word: str, kind: str) -> bool:
    return word in ("", kind, f"{kind}s", f"{kind}es", f"{kind[:-1]}ies", f"{kind[:-2]}es")


def _owner_name(workload: Workload) -> str:
    return workload.owner.name if workload.owner else workload.name


def _owner_kind(workload: Workload) -> str:
    """A workload with no owner may be a Job that was submitted through Redis."""
    return workload.owner.kind.lower() if workload.owner else "job"


def _label(workload: Workload) -> str:
    return f"{_owner_kind(workload) if workload.owner else 'workload'}/{_owner_name(workload)}"


def _kinds_called(workload: Workload, name: str) -> list[str]:
    names = {"workload": workload.name, "array": workload.array and workload.array.name}
    names[_owner_kind(workload)] = _owner_name(workload)
    return [kind for kind, its_name in names.items() if its_name == name]


def _is_made_by(workload: Workload, kind: str, name: str) -> bool:
    """These have no workload themselves. What they make has one each, and a name that begins with theirs."""
    made, own = _owner_kind(workload), _owner_name(workload)
    if made == "job" and _means(kind, "cronjob"):
        return own.startswith(name) and bool(re.fullmatch("-[0-9]{8,}", own.removeprefix(name)))
    if made != "pod" or not _means(kind, "deployment"):
        return False
    stem, is_cut = own[:-_RANDOM_END], len(own) == _LONGEST_POD_NAME
    if is_cut and name.startswith(stem):
        return True
    template_hash = "-[a-z0-9]{0,10}-?" if is_cut else "-[a-z0-9]{5,10}-"
    return stem.startswith(name) and bool(re.fullmatch(template_hash, stem.removeprefix(name)))


def _hint(stories: list[Story], name: str) -> str:
    labels = {_owner_name(each.workload): _label(each.workload) for each in stories[-_NAMES_COMPARED:]}
    if wholes := [each for each in labels if name.startswith(f"{each}-")]:  # Operators name their pods and jobs so.
        return f"if it is a part of {labels[max(wholes, key=len)]}, ask about that"
    if close := words.nearest(name, labels, likeness=0.7):
        return f"did you mean {labels[close]}?"
    return "it may lack the queue label, be queued as a part of its owner or pod group, or have been deleted long ago"
