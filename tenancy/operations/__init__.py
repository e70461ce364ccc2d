"""Day-to-day work on a deployed estate."""
