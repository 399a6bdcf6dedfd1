"""Past runs from a CI service. Only the packages in here know a service by name."""
