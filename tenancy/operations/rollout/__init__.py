"""Runs the stacks that one environment needs, in order, and moves tenants between its cells."""
