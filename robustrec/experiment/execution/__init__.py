"""Where tasks run, and how an interrupted run goes on."""
