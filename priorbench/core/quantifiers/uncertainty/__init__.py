"""How far an estimate can be trusted: intervals, the shift test, and labelled samples."""
