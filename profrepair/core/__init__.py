"""What every layer uses: rules, findings, repairs, results, errors and limits."""
