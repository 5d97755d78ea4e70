"""Two published tables of Castaño, del Coz and their co-authors: `binary` and `ordinal-synthetic`."""
