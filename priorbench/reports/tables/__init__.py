"""Tables: the pivot that makes them, the tests behind their marks, and their formats."""
