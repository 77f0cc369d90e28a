"""Newton's method, on the hinges' augmented Lagrangian and on the logistic loss itself."""
