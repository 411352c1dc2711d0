"""The differential tester: sends the same mutated objects to kubeling and to upstream, and compares the answers."""
