"""Checking records by replay, and recording what a committee adopted."""
