"""Whatever labels raw text for a student: models, or a list of terms."""
