"""Tests of whether distributions differ, where, and by how much."""
