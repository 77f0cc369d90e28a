"""The studies behind `widemargin experiment`. Each draws on a figure and returns its numbers."""
