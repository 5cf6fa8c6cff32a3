"""The protocols and experiments that the chapters share, quirks included."""
