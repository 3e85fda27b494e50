"""What a dose-toxicity model is, and the built-in ones."""
