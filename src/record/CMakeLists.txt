census_library(record raw select probe base)
