library(testthat)
library(doserule)

test_check("doserule")
