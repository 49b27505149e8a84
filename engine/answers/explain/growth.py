"""Why a running workload has not been given the extra pods that it asks for."""

from tidegate.engine.answers import words
from tidegate.engine.answers.explain.explanation import Explanation
from tidegate.engine.answers.explain.forecast import Forecast
from tidegate.engine.answers.explain.in_line import Backlog, explain_in_line
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.resizing import sizes_text
from tidegate.engine.scheduler.fit.demand import barrier
from tidegate.engine.state.queues import Line
from tidegate.engine.state.state import State

_TOPICS = {"To start": "To grow"}


def explain_growth(answer: Explanation, state: State, workload: Workload, now: int, backlog: Backlog) -> None:
    """The verdict stays `Running`. The findings and figures of a wait are about the extra pods."""
    assert workload.admission is not None and workload.growth is not None
    increment = state.increments[workload.key]
    wait = Explanation(workload.namespace, "Its growth", "Pending")
    if reason := barrier(state, Line(increment, state.local_queues[workload.namespace, workload.queue])):
        wait.conclude("Blocked", f"is not tried: {reason.message}")
    elif increment.claim:
        wait.conclude("Starting", "is granted as soon as the workloads that were preempted for it have stopped")
    else:
        forecast = Forecast(state, increment, now, is_whole=backlog.is_whole)
        explain_in_line(wait, state, forecast.state, forecast.workload, backlog.place)
        if wait.verdict == "NotYet":
            forecast.add_estimate(wait)
    answer.summary += f" {wait.summary}"
    answer.growth, answer.place, answer.estimate = wait.verdict, wait.place, wait.estimate
    answer.flavors, answer.room, answer.holders = wait.flavors, wait.room, wait.holders
    change = words.resize(workload.admission.counts, workload.wanted_counts)
    if sizes := workload.growth.real_requests:
        change = f"to larger pods, {sizes_text(sizes)}"
    answer.add("Growth", f"{change}, asked for {words.ago(now - workload.growth.asked_at)}")
    for finding in wait.findings:
        answer.add(_TOPICS.get(finding.topic, finding.topic), finding.text)
