"""The prose of PDF files, Word files, web pages and e-mail, and where an entity is in it."""
