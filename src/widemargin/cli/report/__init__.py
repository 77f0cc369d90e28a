"""The page that `widemargin report` writes."""
