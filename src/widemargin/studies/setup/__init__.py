"""What sets a study up: it turns the caller's arguments into plans, folds and shuffles."""
