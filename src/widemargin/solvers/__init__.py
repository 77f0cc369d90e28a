"""The methods that find candidates. `choose.solve` is the way in."""
