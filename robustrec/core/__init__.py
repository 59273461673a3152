"""Errors, settings, the registry, and loading plug-ins. Nothing here is slow to import."""
