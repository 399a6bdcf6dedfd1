"""Settling a problem by running its test at several commits."""
