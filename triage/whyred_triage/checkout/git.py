from whyred_store.git import Git

__all__ = ["Git"]
