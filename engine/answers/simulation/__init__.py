"""The real core in virtual time: for `simulate`, for dry runs, and for the estimates of `explain`."""
