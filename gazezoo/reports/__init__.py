"""Results as tables, plots and pages. Names from users stay plain text in all of them."""
