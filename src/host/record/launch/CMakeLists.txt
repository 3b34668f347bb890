census_library(launch raw select probe base)
