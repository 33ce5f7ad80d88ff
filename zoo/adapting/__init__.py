"""`zoo adapt`: from a user's footage to a recipe, and from there to a model."""
