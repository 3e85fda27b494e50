\name{run_rule}
\alias{run_rule}
\alias{verify_trace}
\alias{check_rule}
\alias{rule_prior}
\alias{simulate_rule}
\title{Run, verify, check or simulate a dose rule}
\description{
Each function calls the \code{doserule} command: \code{run}, \code{verify}, \code{check}, \code{prior}
or \code{simulate}. The command is looked for on the \env{PATH}, or at \code{getOption("doserule.command")}.
}
\usage{
run_rule(rule, data = NULL, summary = NULL, draws = NULL, ..., trace = NULL)
verify_trace(trace, rule = NULL, data = NULL, summary = NULL, draws = NULL, ...)
check_rule(rule, ...)
rule_prior(rule, data = NULL, guesses = NULL, ...)
simulate_rule(rule, scenarios = NULL, trials = NULL, ...)
}
\arguments{
\item{rule}{A path, the name of a catalogue rule, or a rule's text. \code{check_rule} and
  \code{simulate_rule} take several.}
\item{data}{The trial's patients or cohorts: a data frame or a path. For several meetings,
  \code{verify_trace} takes a list of data frames, or several paths.}
\item{summary}{A row for each dose: a data frame, a matrix or a path.}
\item{draws}{Posterior draws: a data frame, a matrix, a list of chains such as an \code{mcmc.list}, an
  array of (iteration, chain, variable), or paths.}
\item{trace}{For \code{run_rule}, where to write the audit trace. For \code{verify_trace}, the paths of a
  trial's records, a result of \code{run_rule}, or a list of these.}
\item{guesses}{Quantiles of the DLT rate to fit a prior to: a data frame or a path.}
\item{scenarios}{True DLT probabilities, with a row for each scenario: a data frame or a path.}
\item{trials}{How many trials to sample. Give \code{exact = TRUE} instead to weigh every trial.}
\item{\dots}{The command's other options, with \code{_} for \code{-}: for example
  \code{columns = c(overdose = "POVER")}, \code{where = list(ARM = "A")}, \code{html = "report.html"} or
  \code{force = TRUE}.}
}
\value{
A list of the result's tables as data frames; for \code{run_rule}, \code{decisions} and \code{table} are
among them. It also has the result's single values, such as \code{ok} or \code{digest}; the command's exit
\code{status}; and the whole result as nested lists, in \code{json}. It prints as the command does, and
shows its report when knitted to HTML.

A refusal is an error of class \code{doserule_error}. A provisional or undecided decision, a failed
verification, or a finding of \code{check_rule} is a warning of class \code{doserule_warning}.
}
\examples{
\dontrun{
posterior <- data.frame(dose = c(10, 20), target = c(0.2, 0.4), overdose = c(0.02, 0.18))
result <- run_rule("max-target", summary = posterior)
result$decisions
verify_trace(result, rule = "max-target", summary = posterior)$ok
}
}
