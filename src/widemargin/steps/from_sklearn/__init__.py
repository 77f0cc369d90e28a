"""Translates scikit-learn's transformers: `unfitted` into steps, and `fitted` into plain data."""
