census_library(analysis base profile x86)
