"""The companion paper, the studies behind it, and the pages built from their results."""
