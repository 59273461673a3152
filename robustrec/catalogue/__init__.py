"""Names, declarations and errors. Nothing here is slow to import."""
