"""Rate functions, their binomial fits, and the reliability of candidates."""
