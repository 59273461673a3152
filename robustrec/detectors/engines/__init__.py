"""One module for each engine, under the name that a detector's file gives as `engine`."""
