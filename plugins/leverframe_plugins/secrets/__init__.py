"""Redacts secrets from results, and stops calls that would send one out."""
