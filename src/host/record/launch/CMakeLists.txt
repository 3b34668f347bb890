census_library(launch raw profile select probe base)
