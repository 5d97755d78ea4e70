"""Runs tasks in processes and on clusters."""
