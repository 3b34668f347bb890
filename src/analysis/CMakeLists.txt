census_library(analysis base profile binary x86 m)
