"""Past runs from a CI service. `loop` stores what is new, and knows no service by name."""
