"""Threads, compiled primitives and algebra."""
