census_library(profile base sqlite3 z)
