"""Tables in any format: their headers, their rows, and the layouts of gene tables."""
