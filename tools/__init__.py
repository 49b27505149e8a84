"""Development tools: real servers for the tests, the demos and the benchmarks. None of this is installed."""
