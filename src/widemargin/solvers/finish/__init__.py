"""What happens to a solver's candidate: it is polished, proved, and kept if it is the best."""
