"""Groups files into runs and jobs, applies the rules about those, and makes the report."""
