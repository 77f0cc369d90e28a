"""The public functions of many fits, and their results."""
