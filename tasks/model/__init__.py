"""All that a saved model runs. Each model holds a copy of this package, with `mlalgos` and `schemas`.

Import the project's own modules as `from module import name`: the copy rewrites those lines.
"""
