"""Labelling text in a browser, with a model that learns meanwhile, and auditing labelled text."""
