"""From mentions to an index: a row for each concept or name, with its counts."""
