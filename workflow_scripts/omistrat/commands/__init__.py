"""One module for each command of `omistrat`."""
