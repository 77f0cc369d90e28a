"""Methods that visit one row at a time, for data in this process's memory."""
