from pull.support import store, stored, whyred  # noqa: F401
