"""The density-peaks decision tree of Zhang et al. 2017."""
