posterior <- data.frame(dose = c(10, 20, 40), target = c(0.2, 0.4, 0.3), overdose = c(0.02, 0.18, 0.55))
patients <- data.frame(cohort = 1:2, dose = c(10, 20), n = 3, dlt = c(0, 1))
from_draws <- "doses 10, 20, 40 mg; define overdose = P(tox >= 0.33);
  admissible where overdose <= 0.25; select highest dose; else none;"
with_model <- "doses 10, 20, 40 mg; model blrm(reference = 40, prior = normal(mean = [-1, 0], sd = [1, 1]));
  define overdose = P(tox >= 0.33); admissible where overdose <= 0.25; select highest dose; else none;"

chain <- function(seed) {
  tox <- withr::with_seed(seed, stats::plogis(outer(stats::rnorm(500, sd = 0.3), c(-3, -2, 1), "+")))
  structure(tox, dimnames = list(NULL, paste0("p[", 1:3, "]")), class = "mcmc")
}

test_that("a data frame gives the dose, with tables that are data frames", {
  result <- expect_silent(run_rule("max-target", summary = posterior))
  expect_equal(result$decisions[c("name", "outcome", "dose")], data.frame(name = "final", outcome = "dose", dose = 20))
  expect_equal(result$table[names(posterior)], posterior)
  expect_output(print(result), "20 is recommended")
})

test_that("numbers reach the rule exactly, and factors as their labels", {
  summary <- data.frame(dose = factor(c("20", "100", "5")), score = c(0.1 + 0.2, 1e5, 1 / 3), open = c(TRUE, NA, FALSE))
  result <- run_rule("eligible where score > 0 or open; select lowest score; else none", summary = summary)
  expect_identical(result$table$score, c(1 / 3, 0.1 + 0.2, 1e5))
  expect_identical(result$table$open, c(FALSE, TRUE, NA))
  expect_equal(result$decisions$dose, 20)
})

test_that("a matrix's row names can be its doses, but its row numbers cannot", {
  summary <- as.matrix(posterior[-1])
  rownames(summary) <- posterior$dose
  expect_equal(run_rule("max-target", summary = summary, columns = c(dose = ""))$decisions$dose, 20)
  rownames(summary) <- 1:3
  expect_error(run_rule("max-target", summary = summary, columns = c(dose = "")), "doses")
})

test_that("draws keep their chains in every form", {
  chains <- lapply(1:2, chain)
  stacked <- do.call(rbind, chains)
  forms <- list(
    structure(chains, class = "mcmc.list"), aperm(simplify2array(chains), c(1, 3, 2)),
    data.frame(stacked, .chain = rep(1:2, each = 500)), structure(stacked, nchains = 2L)
  )
  rule <- sub("select highest dose", "select highest estimate", paste("define estimate = mean(tox);", from_draws))
  results <- lapply(forms, function(draws) run_rule(rule, draws = draws))
  for (result in results) {
    expect_equal(result$decisions$dose, 20)
    expect_equal(result$errors, results[[1]]$errors)
  }
  as_one <- run_rule(rule, draws = unname(stacked))
  expect_equal(as_one$table, results[[1]]$table)
  expect_false(identical(as_one$errors$ess, results[[1]]$errors$ess))
  expect_error(run_rule(from_draws, draws = list(tox = chain(1), eff = chain(2))), "data frame")
})

test_that("a refusal is an error with the command's message", {
  expect_error(
    run_rule("max-target", summary = transform(posterior, overdose = c(2, 18, 55))),
    "^summary.csv:2: .*not a probability",
    class = "doserule_error"
  )
  expect_error(run_rule("max-target", summary = posterior, shet = "a"), "--shet", class = "doserule_error")
  expect_error(run_rule("max-target", summary = posterior, ignore = NA), "is NA")
  expect_error(run_rule(c("select highest target;", "else none"), summary = posterior), "one string")
})

test_that("a provisional or undecided result is a warning, and is still returned", {
  close <- transform(posterior, overdose = c(0.02, 0.245, 0.55), draws = 4000)
  expect_warning(result <- run_rule("max-target", summary = close), "provisional", class = "doserule_warning")
  expect_equal(result$decisions$dose, 20)
  unknown <- transform(posterior, overdose = c(0.02, NA, 0.55))
  expect_warning(result <- run_rule("max-target", summary = unknown), "undecided")
  expect_true(is.na(result$decisions$dose))
})

test_that("names and values that a shell would act on arrive as they are", {
  withr::local_dir(withr::local_tempdir())
  header <- "-$(touch made) \"x\", 'y'; z"
  listing <- data.frame(patient = 1:6, cohort = 1, dose = 10, dlt = c(0, 0, 0, 1, 1, 1), rep(c("a b", "-c"), each = 3))
  names(listing)[[5]] <- header
  utils::write.csv(listing, "-a; touch made.csv", row.names = FALSE)
  for (data in list(listing, "-a; touch made.csv")) {
    result <- run_rule("three-plus-three", data = data, where = stats::setNames(list("a b"), header))
    expect_equal(result$decisions$dose[[1]], 20)
  }
  expect_equal(list.files(), "-a; touch made.csv")
})

test_that("a trace verifies against its own data and no other, and is not replaced", {
  path <- withr::local_tempfile(fileext = ".json")
  result <- run_rule("three-plus-three", data = patients, trace = path)
  expect_true(verify_trace(path, "three-plus-three", data = patients)$complete)
  expect_true(verify_trace(result, "three-plus-three", data = patients)$ok)
  expect_warning(failed <- verify_trace(result, data = transform(patients, dlt = 0)), "fault")
  expect_false(failed$ok)
  expect_error(run_rule("three-plus-three", data = patients, trace = path), "exists")
  later <- run_rule("three-plus-three", data = rbind(patients, c(3, 20, 3, 0)), previous = result)
  expect_true(verify_trace(list(later, path))$ok)
  each_meeting <- list(patients, rbind(patients, c(3, 20, 3, 0)))
  expect_true(verify_trace(list(later, path), "three-plus-three", data = each_meeting)$complete)
})

test_that("no filter on the patients is dropped", {
  listing <- data.frame(cohort = 1:2, dose = c(10, 20), n = 3, dlt = c(0, 3), other = c(FALSE, TRUE))
  expect_equal(run_rule("three-plus-three", data = listing, where = c(other = FALSE))$decisions$dose[[1]], 20)
  expect_error(
    run_rule("three-plus-three", data = listing, where = list(cohort = character(0), other = TRUE)),
    "no value for `cohort`"
  )
})

test_that("check, prior and simulate give tables", {
  expect_equal(nrow(check_rule("max-target")$findings), 0)
  expect_warning(checked <- check_rule("select highest target; else none"), "fault")
  expect_true("no-overdose-control" %in% checked$findings$code)
  expect_true(all(diff(rule_prior(with_model)$doses$mean) > 0))
  doses <- run_rule("three-plus-three", data = patients)$table$dose
  harmless <- stats::setNames(data.frame("harmless", t(0 * doses)), c("scenario", doses))
  simulated <- simulate_rule("three-plus-three", harmless, exact = TRUE)
  expect_equal(simulated$doses$selected, as.numeric(doses == max(doses)))
})

test_that("no patient's row is left in a temporary file", {
  before <- list.files(tempdir(), recursive = TRUE)
  run_rule("three-plus-three", data = patients)
  expect_error(run_rule("three-plus-three", data = transform(patients, dlt = 9)))
  expect_equal(list.files(tempdir(), recursive = TRUE), before)
})

test_that("a missing command says how to install it", {
  withr::local_options(doserule.command = "doserule-is-not-here")
  expect_error(check_rule("max-target"), "pip install", class = "doserule_error")
})

test_that("R Markdown shows the report in HTML, and the text elsewhere", {
  skip_if_not(rmarkdown::pandoc_available())
  withr::local_dir(withr::local_tempdir())
  writeLines(c("---", "title: Minutes", "---", "```{r}", "run_rule('max-target', summary = posterior)", "```"), "a.Rmd")
  rendered <- function(format) paste(readLines(rmarkdown::render("a.Rmd", format, quiet = TRUE)), collapse = " ")
  page <- rendered(rmarkdown::html_document(theme = NULL, mathjax = NULL))
  expect_match(page, "<div class=\"doserule .*<style>.*20 is recommended.*<table .*Approved by")
  expect_false(grepl("Content-Security-Policy|@bottom-left", page))
  expect_match(rendered("md_document"), "## Dose 20 is recommended")
})
