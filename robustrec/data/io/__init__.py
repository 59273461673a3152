"""From a file to ratings: bytes, then a table, then the part each column plays, then entries."""
