"""What is done to a tagged document. Each step is a folder, and a line in `registry`."""
