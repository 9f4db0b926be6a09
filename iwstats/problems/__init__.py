"""The kinds of problem. Each joins its theory to its way of drawing samples."""
