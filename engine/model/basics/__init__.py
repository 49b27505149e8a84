"""What every kind is made of: names, quantities, durations, metadata, and the error for bad input."""
