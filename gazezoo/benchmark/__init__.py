"""A suite expands to jobs, the jobs run, and their files merge into one set of results."""
