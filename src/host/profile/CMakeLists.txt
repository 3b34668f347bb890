census_library(profile base)
census_link_archives(profile sqlite3 z)
target_link_libraries(profile INTERFACE -lm)
