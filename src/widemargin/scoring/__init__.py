"""How the test rows of the folds become scores, such as an accuracy for each fold."""
