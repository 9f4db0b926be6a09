"""The figures, the studies, the claims of the paper, and the report that holds them."""
