"""Two-sample kernel tests that weigh their kernels on the same data that they test."""
