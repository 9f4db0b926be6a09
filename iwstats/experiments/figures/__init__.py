"""The figures of the paper. Each module is a script that takes the problem's options."""
