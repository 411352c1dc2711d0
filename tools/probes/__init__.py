"""Offers pods, one at a time, to upstream's scheduler and to ours, and compares the decisions."""
