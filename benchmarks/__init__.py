"""`make bench`: each target measured beside its baseline, in one run, against the sandbox."""
