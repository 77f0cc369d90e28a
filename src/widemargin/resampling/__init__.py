"""Many fits of one data set, on arrays. `assemble.fitter_for` builds what makes them."""
