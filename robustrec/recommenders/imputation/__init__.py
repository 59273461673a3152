"""Kernel imputation and Dempster-Shafer fusion; docs/imputation-ds.md numbers the stages."""
