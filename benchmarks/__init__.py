"""Measurements of speed, memory and calibration. None of them is a test."""
