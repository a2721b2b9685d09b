"""Reference workloads, and the sets of profiles that `generate` makes from them. docs/generate.md describes both."""
