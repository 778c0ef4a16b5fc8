"""Answers in words about one sample: a file for each question. docs/answers.md has the rules together."""
