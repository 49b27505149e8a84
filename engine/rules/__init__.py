"""The rules that both the fold and the scheduler read.

A change here changes what an old log folds to, so it needs the care of a change to the stored format.
"""
