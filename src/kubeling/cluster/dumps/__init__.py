"""Dumps of real clusters: taking one, reading one, and filling in what it leaves out so that loading moves nothing."""
