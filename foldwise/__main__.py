import os
import sys

from foldwise.cli import main

# `python -m` puts the working folder first, where a user's file could shadow any library.
if sys.path[0] == os.getcwd():
    sys.path.append(sys.path.pop(0))
main()
