"""The processes that run the adapters, and the RQ workers."""
