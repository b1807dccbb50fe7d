"""Results as text. All but `terminal` need the store, so a command imports them after it has opened that."""
