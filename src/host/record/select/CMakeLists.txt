census_library(select binary x86 base)
census_link_archives(select jansson)
