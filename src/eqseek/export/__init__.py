"""A result as users take it away: named equations, a summary in JSON, and the saved model."""
