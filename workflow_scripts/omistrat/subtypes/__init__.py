"""Finding and explaining subtypes."""
