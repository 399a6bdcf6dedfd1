"""Facts: reports as read, the log that keeps them, and queries on it. Internal."""

from time import time

#: A source file that changed after this may not be the code that is running.
LOADED_AT = time()
