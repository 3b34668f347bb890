census_library(query base profile binary x86 m)
