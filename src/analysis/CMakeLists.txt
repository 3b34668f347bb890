census_library(analysis base)
