"""Its action plugin does the work."""
