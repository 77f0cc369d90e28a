"""Many fits as plain loops over scikit-learn's parts, to judge the library's shortcuts by.

They share only single fits with the library: a `LinearSVM` with neither `standardize` nor
`class_weight`. The one exception is calibration, in `models.Calibrated`.
"""
