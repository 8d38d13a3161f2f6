"""What is done to a document after a network has tagged it."""
