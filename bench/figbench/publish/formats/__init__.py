"""A document as terminal text, Markdown or LaTeX, and rows as CSV. Names stay text in each."""
