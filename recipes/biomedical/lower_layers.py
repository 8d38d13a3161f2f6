"""Writes SPECTER's lower layers as an encoder of their own:  python lower_layers.py OUTPUT

The teacher reads half as much again in the same time.
"""

import sys

from transformers import AutoModel, AutoTokenizer

ENCODER = "sentence-transformers/allenai-specter"
LAYERS = 8

if __name__ == "__main__":
    AutoModel.from_pretrained(ENCODER, num_hidden_layers=LAYERS).save_pretrained(sys.argv[1])
    AutoTokenizer.from_pretrained(ENCODER).save_pretrained(sys.argv[1])
