"""All that a user can read, as typed values."""
