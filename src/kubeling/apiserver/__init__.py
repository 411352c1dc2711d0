"""The request pipeline (authorise, admit, per-kind strategy, store) and the direct client."""
