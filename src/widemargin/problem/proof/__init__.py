"""Every proof of optimality. None trusts a solver for anything but its numbers."""
