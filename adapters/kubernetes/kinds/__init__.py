"""What differs between kinds of job. `base` is the interface, and `registry` lists the kinds."""
