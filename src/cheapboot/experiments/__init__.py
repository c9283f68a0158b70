"""What the notebooks and studies share: known problems, coverage studies, checks and style."""
