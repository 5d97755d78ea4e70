"""The faults that the command line reports without a traceback."""


class InputError(ValueError):
    """A wrong call or unusable input. The message names the cause and the remedy; the exit status is 2."""


class DatasetUnavailable(RuntimeError):
    """A dataset that cannot be had now. The message says how to get it; the rest of a run goes on."""


class IncompleteRunWarning(UserWarning):
    """Some tasks failed or had no data. `Results.failures` lists them."""
