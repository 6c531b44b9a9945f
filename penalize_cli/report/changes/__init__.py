"""What is said of `changes`: its record, its charts, its screens and its Markdown."""
