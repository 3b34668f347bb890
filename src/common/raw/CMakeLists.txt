census_library(raw base)
