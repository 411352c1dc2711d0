"""The versioned store and its watch history."""
