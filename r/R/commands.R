run_rule <- function(rule, data = NULL, summary = NULL, draws = NULL, ..., trace = NULL) {
  folder <- scratch_folder()
  on.exit(unlink(folder, recursive = TRUE))
  if (is.null(trace)) trace <- file.path(folder, "trace.json")
  options <- list(data = data, summary = summary, draws = draws, trace = trace, ...)
  call_doserule("run", rule_files(one_rule(rule), folder), options, folder, trace = trace)
}

verify_trace <- function(trace, rule = NULL, data = NULL, summary = NULL, draws = NULL, ...) {
  folder <- scratch_folder()
  on.exit(unlink(folder, recursive = TRUE))
  if (!is.null(rule)) rule <- rule_files(rule, folder)
  options <- list(rule = rule, data = data, summary = summary, draws = draws, ...)
  call_doserule("verify", input_files(trace, "trace", folder), options, folder)
}

check_rule <- function(rule, ...) {
  on_rules("check", rule, list(...), has_report = FALSE)
}

rule_prior <- function(rule, data = NULL, guesses = NULL, ...) {
  on_rules("prior", one_rule(rule), list(data = data, guesses = guesses, ...))
}

simulate_rule <- function(rule, scenarios = NULL, trials = NULL, ...) {
  on_rules("simulate", rule, list(scenarios = scenarios, trials = trials, ...))
}

on_rules <- function(command, rule, options, has_report = TRUE) {
  folder <- scratch_folder()
  on.exit(unlink(folder, recursive = TRUE))
  call_doserule(command, rule_files(rule, folder), options, folder, has_report = has_report)
}

scratch_folder <- function() {
  folder <- tempfile("doserule")
  # It holds patients' rows until the command has read them.
  dir.create(folder, mode = "0700")
  folder
}
