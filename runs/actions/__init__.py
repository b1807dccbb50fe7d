"""All that a user can do. Each action checks its own preconditions."""
