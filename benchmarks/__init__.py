"""Speed and memory, measured from outside: `make bench`. docs/performance.md has the method and the figures."""
