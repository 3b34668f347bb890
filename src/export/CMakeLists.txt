census_library(export analysis profile base m)
census_link_archives(export z)
