"""What Crammer and Singer's problem needs beyond the binary solvers, whose rounds it shares."""
