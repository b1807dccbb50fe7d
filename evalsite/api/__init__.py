"""The HTTP API. A route parses, calls the domain layer and presents; evalsite.access has checked the token already."""
