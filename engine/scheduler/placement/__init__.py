"""Whether pods fit on nodes, and where. It reads the free space of node sets, and knows nothing of quota."""
