"""What a suite file says."""
