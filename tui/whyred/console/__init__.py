"""The Textual console. It shows what the engine judged, and writes only a cache."""
