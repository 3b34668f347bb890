census_library(record raw select base)
