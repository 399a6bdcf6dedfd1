"""Evidence about a failure, gathered before any rule looks at it."""
