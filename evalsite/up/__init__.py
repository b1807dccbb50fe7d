"""`evalsite up` and `evalsite worker`: the processes, and what keeps them running."""
