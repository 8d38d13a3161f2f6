"""Looking up lists of terms."""
