census_library(compare views)
