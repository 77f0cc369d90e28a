"""Newton's method on the hinges' augmented Lagrangian, and the linear systems of its steps."""
