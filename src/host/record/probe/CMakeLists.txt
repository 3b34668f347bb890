census_library(probe select binary x86 raw base)
