"""Where a Service leads: its Endpoints, its EndpointSlices, and mirrors of Endpoints that were written by hand."""
