census_library(store profile base)
