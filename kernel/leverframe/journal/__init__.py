"""The append-only, hash-chained record of what happened, and the state kept beside it."""
