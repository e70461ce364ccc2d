"""Versioned SQL files, applied to every tenant, pool and catalog of a stack.

`tokens`, `statements` and `files` read them; `targets` and `guard` decide where they may run. `history` and `ledger`
keep the record in each target, `applying` advances one target, and `rollout` all of them.
"""
