"""The keeper: a small process between a worker and its commands, which it starts one after another.

It acts on a command when the worker cannot, and has no rights in Redis. It imports little, so that it stays small.
"""
