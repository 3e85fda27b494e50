# Running the command, and turning its exit status into R's errors and warnings.

cautions <- c(
  "1" = "doserule found a fault",
  "3" = "a decision is undecided",
  "4" = "a decision is provisional"
)

call_doserule <- function(command, files, options, folder, has_report = TRUE, trace = NULL) {
  if (is.null(options[["save"]])) options$save <- file.path(folder, "result.json")
  if (has_report && is.null(options[["html"]]) && knitting_to_html()) {
    options$html <- file.path(folder, "report.html")
  }
  done <- processx::run(
    find_command(), c(command, as_paths(files), as_arguments(options, folder)),
    env = c("current", PYTHONIOENCODING = "utf-8"), encoding = "UTF-8",
    error_on_status = FALSE, cleanup_tree = TRUE
  )
  notes <- without_folder(done$stderr, folder)
  caution <- cautions[as.character(done$status)]
  # A command that cannot even start also exits with 1, but saves nothing.
  if ((done$status != 0 && is.na(caution)) || !file.exists(options$save)) {
    refuse(if (nzchar(notes)) notes else paste("doserule ended with status", done$status))
  }
  result <- new_result(
    saved = read_text(options$save), screen = without_folder(done$stdout, folder), notes = notes,
    status = done$status, report = read_text(options[["html"]]), trace = read_text(trace)
  )
  if (!is.na(caution)) {
    warning(warningCondition(paste0(caution, ": print the result to see why"), class = "doserule_warning"))
  }
  result
}

find_command <- function() {
  command <- path.expand(getOption("doserule.command", "doserule"))
  # Sys.which() would pass the name through a shell.
  folders <- strsplit(Sys.getenv("PATH"), .Platform$path.sep, fixed = TRUE)[[1]]
  places <- if (basename(command) == command) file.path(folders[nzchar(folders)], command) else command
  if (.Platform$OS.type == "windows") places <- c(paste0(places, ".exe"), places)
  found <- places[utils::file_test("-x", places) & !dir.exists(places)]
  if (length(found) == 0) {
    refuse(
      "cannot find the command `", command, "`\n",
      "  install it with Python 3.11 or later: `pip install .` in the checkout of doserule\n",
      "  if it is installed, say where: options(doserule.command = \"/path/to/doserule\")"
    )
  }
  found[[1]]
}

without_folder <- function(text, folder) {
  trimws(gsub(paste0(folder, "/"), "", text, fixed = TRUE), "right")
}

read_text <- function(path) {
  if (is.null(path) || !file.exists(path)) {
    return(NULL)
  }
  paste(readLines(path, encoding = "UTF-8", warn = FALSE), collapse = "\n")
}

refuse <- function(...) {
  stop(errorCondition(paste0(...), class = "doserule_error"))
}
