"""Bounds on the optimal value and the optimality gap: our default, and its rivals."""
