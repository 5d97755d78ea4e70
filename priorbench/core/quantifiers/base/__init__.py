"""What all quantifiers share: the public calls and hooks, fitting, validation rows, and checks of inputs."""

from functools import partial

from priorbench.core.releases import moved_name

__getattr__ = partial(moved_name, __name__)  # earlier releases had a module of this name
