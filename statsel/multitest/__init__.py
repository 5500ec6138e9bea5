"""Multiple tests."""
