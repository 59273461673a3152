"""One module or folder for each engine, under the name that an attack's file gives as `engine`."""
