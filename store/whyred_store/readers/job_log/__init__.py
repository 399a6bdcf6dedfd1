"""Job logs: the services' wrapping, the steps, and failures that are no test."""
