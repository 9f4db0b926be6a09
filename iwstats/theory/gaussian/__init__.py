"""Gaussian domains of any dimension, on which closed forms leave one smooth integral."""
