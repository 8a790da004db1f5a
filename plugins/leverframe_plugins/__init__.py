"""The bundled plugins: one folder each, laid out like anyone else's."""
