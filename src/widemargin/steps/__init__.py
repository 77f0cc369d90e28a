"""What is done to the columns inside each training fold, before the SVM is fitted.

`protocol` says what a step is, and each other file holds one.
"""
