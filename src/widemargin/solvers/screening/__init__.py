"""The routes for data on which only the few rows near the margin need a solver's attention."""
