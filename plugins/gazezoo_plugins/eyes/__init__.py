"""Methods that look at both eyes at once."""
