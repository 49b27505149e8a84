"""Where the tests find the docs, examples and manifests."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
