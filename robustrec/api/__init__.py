"""One function a command: read, run, render, write whole files."""
