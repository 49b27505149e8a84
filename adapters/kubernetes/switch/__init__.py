"""Handing a cluster from Kueue to Tidegate and back, and taking Tidegate off it.

No step keeps a record of its progress. Each looks at the cluster and does what is left, so a switch that was
interrupted can be run again, in either direction.
"""
