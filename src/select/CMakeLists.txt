census_library(select binary x86 base jansson)
