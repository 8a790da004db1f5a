"""Masks personal data in what an agent sends off the machine."""
