census_library(export views profile base m)
census_link_archives(export z)
