"""The project's own cases. Each module has a function `cases`."""
