"""Python's cycle collector, tuned for a short process that builds many objects and drops few."""

import atexit
import gc


def collect_rarely() -> None:
    """The default thresholds double the time that importing the SDKs and planning a large estate take."""
    gc.set_threshold(200_000, 20, 100)
    # Nor is anything gained by walking every object once more on the way out.
    atexit.register(gc.freeze)
