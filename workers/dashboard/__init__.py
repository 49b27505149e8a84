"""`tidegate dashboard`: a read-only web page over a replica of the state."""
