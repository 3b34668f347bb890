census_library(views query)
