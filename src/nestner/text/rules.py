"""The versions of the rules for cutting text.

A model stores the number that it was trained with, and always reads by those rules. So a change to
them takes a new number, and each number includes the rules before it.
"""

# Broken words are joined, and attached prefixes are set apart.
MENDING = 1
# Markup is not read, an address is one token, and the lines of lists and forms are told from
# wrapped ones.
LAYOUT = 2
LATEST_RULES = LAYOUT
