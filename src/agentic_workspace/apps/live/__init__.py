"""Scores real models on real tasks. `agentic-workspace live` runs it, and docs/live.md describes it."""
