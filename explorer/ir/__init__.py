"""Frozen records that every layer shares: types, ops, loop nests, configs and traces."""
