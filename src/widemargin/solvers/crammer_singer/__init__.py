"""What Crammer and Singer's problem needs of its own. It shares the rounds of `newton`."""
