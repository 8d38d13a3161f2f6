"""A language model as a teacher, behind any server that speaks OpenAI's chat protocol."""
