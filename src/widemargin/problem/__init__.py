"""What is to be solved, and what counts as having solved it."""
