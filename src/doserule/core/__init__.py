"""What every other package shares: errors, doses, values, numbers and the registry."""
