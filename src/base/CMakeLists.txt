census_library(base)
