"""The design system's tags. The settings make them built in, so no template loads them."""
