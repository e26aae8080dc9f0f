"""`forecast` and `nearest`: residuals of a few expectations, of which the worst sets the score."""
