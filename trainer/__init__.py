"""Reading records, fitting models and checking them."""
