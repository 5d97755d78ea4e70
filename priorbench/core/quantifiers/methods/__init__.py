"""The quantifiers, a module for each family."""
