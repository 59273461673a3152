"""Reruns both papers, judges their claims and writes docs/reproduction.md."""
