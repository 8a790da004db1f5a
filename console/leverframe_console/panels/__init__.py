"""The panels of the main screen. Each draws one part of a `View` and holds no policy."""
