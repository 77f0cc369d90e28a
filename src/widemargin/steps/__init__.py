"""What is done to the columns inside each training fold, before the SVM is fitted.

`step` says what a step is, and each other file holds one. What they learn is in `model.steps`.
"""
