"""What each column holds, judged from its cells."""
