"""Live traffic by user, release, environment, model or tool."""
