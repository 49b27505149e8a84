"""Plain Pods and groups of them, which are held back by a scheduling gate."""
