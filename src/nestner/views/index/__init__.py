"""An index as a table, and as a page to search."""
