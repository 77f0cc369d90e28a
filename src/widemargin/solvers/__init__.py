"""The methods that find candidates. `classes.solve` is the way in."""
