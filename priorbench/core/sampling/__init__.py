"""Which rows belong together, and how rows are cut into folds or drawn into bags."""
