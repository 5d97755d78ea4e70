"""What Python programs and the commands call. Planning, execution and reports meet here."""
