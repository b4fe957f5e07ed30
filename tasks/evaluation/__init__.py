"""The leaderboard, the test and the verdict."""
