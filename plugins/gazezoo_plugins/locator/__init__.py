"""The eye locator, and the detector of near faces. Both are trained on the `rendered` dataset alone."""
