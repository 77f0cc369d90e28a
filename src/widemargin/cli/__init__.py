"""The command line. `commands/` has a file for each command, and their shared parts lie here."""
