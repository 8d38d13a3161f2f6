"""Finding mistakes in labelled text, by where it disagrees with models and with itself."""
