"""A short chaos run on machines, and that its audit can fail."""

import pytest

from tools.chaos.machines.audit import Asked, MachineAudit
from tools.chaos.machines.run import run


@pytest.mark.server
def test_no_gpu_is_given_twice_and_nothing_is_lost_as_machines_die_and_freeze(tmp_path):
    audit = run(tmp_path, seed=1, count=12, say=print)
    assert audit.violations == []
    assert audit.counts["starts"] and audit.counts["evictions for MachineLost"]


@pytest.mark.parametrize(
    ("record", "violation"),
    [
        ("a 1 0 m ,0 start\nb 1 0 m ,0 start\na 1 0 m ,0 alive", "both had GPU 0 of m"),
        ("a 1 0 m ,0 start\na 2 0 n ,0 start\na 1 0 m ,0 alive", "two attempts of a ran at once"),
        ("a 1 0 m ,0 start\na 1 0 n ,0 start", "started twice"),
        ("b 1 0 m ,0 start\nb 1 1 m ,1 start", "shares its machine"),
        ("a 1 0 m ,0,1 start", "got the GPUs ['0', '1']"),
    ],
)
def test_the_audit_sees_each_fault(record, violation):
    audit = MachineAudit({"a": Asked(1, 1), "b": Asked(2, 1)})
    audit.read_record(record)
    assert len(audit.violations) == 1 and violation in audit.violations[0]
