"""One module for each command. A module's docstring is that command's help."""
