"""Why a workload waits, and what would let it start."""

from tidegate.engine.answers.explain.explanation import Explanation
from tidegate.engine.answers.explain.stages import explain

__all__ = ["Explanation", "explain"]
