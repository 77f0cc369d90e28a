"""The logistic loss, which is smooth, and so is minimised as it stands.

`newton` always finishes. The others are quicker on their own shapes, and hand over to it when slow.
"""
