census_library(record raw base)
