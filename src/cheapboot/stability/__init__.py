"""Austern and Syrgkanis: the bootstrap via stability, and its two applications."""
