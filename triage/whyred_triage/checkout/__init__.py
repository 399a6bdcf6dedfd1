"""What the repository says about a failure. Reads git objects and changes nothing."""
