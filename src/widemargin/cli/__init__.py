"""The command line. `app.py` has the options and help, and `commands/` the work behind them."""
