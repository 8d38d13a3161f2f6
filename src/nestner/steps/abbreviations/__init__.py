"""Following the abbreviations that a text defines."""
