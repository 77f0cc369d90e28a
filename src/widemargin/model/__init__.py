"""The fitted model, as plain data. It loads neither scikit-learn nor the solvers."""
