"""What a network learns besides spans. Each task is a folder, and a line in `registry`."""
