"""Classifiers: both kinds of ARD, the stack, the baselines, and calibration."""
