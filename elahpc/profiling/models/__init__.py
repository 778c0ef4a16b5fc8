"""Models of one sample's results, each validated on rows that it was not fitted to."""
