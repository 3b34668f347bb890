census_library(query views base profile binary x86 m)
