"""Makes Salt's answer to "did it work?" right. docs/architecture.md is the map."""
