"""The command line. Each command is a thin call of a Python function, which is imported only when it runs."""
