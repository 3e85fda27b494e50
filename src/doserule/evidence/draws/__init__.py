"""Posterior draws: wide, long or of parameters, in one file or a file for each chain."""
