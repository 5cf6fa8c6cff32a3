"""The command: runs the notebooks and binds them into a report."""
