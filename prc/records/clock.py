"""Times in records."""

import time


def now() -> str:
    """The current time, as RFC 3339 in UTC with milliseconds."""
    seconds, milliseconds = divmod(time.time_ns() // 10**6, 1000)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{milliseconds:03}Z"
