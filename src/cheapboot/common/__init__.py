"""What every part shares: input checks, results, workers, and the seam to the solvers."""
