"""Class shares of unlabelled files, from a labelled one: the runner's parts, put together for one fit."""
