"""Many fits of one data set, on arrays. Start at `tasks`, and then `fitters.assemble`."""
