"""Measurements of speed and size. They print figures beside their targets; none is a test."""
