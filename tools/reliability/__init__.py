"""The long runs behind docs/reliability.md. The tests run short versions of the same code."""
