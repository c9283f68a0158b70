"""From a cvxpy model of one scenario to the optimum of every bag. No statistics here."""
