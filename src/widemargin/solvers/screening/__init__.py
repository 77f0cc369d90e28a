"""The route for tall data, where only the few rows near the margin need a solver's attention."""
