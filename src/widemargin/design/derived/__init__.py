"""The methods of `Design` that need nothing of a storage but its blocks of rows."""
