"""The trace: pydantic models, and the digest that seals them."""
