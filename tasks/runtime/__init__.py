"""Process pools, atomic files and progress."""
