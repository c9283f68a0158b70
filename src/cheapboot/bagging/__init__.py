"""Roy Chowdhury and Lam: the cheap bootstrap, alone and around bagging."""
