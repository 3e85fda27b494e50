# R's values as the command's arguments.

file_options <- c("data", "summary", "draws", "scenarios", "guesses", "previous")
output_options <- c("trace", "html", "docx", "courses", "save", "rule")
# As in Python, where an option that may be repeated has a plural name.
singular <- c(columns = "column", add_doses = "add_dose")

as_arguments <- function(options, folder) {
  if (!all(nzchar(names(options)))) refuse("every further argument needs a name, as in `sheet = \"DLT\"`")
  unlist(Map(as_argument, names(options), options, folder), use.names = FALSE)
}

as_argument <- function(name, value, folder) {
  if (is.null(value)) {
    return(NULL)
  }
  flag <- paste0("--", chartr("_", "-", if (name %in% names(singular)) singular[[name]] else name))
  if ((isTRUE(value) || isFALSE(value)) && is.null(names(value))) {
    return(if (value) flag)
  }
  if (name %in% file_options) {
    values <- input_files(value, name, folder)
  } else if (name %in% output_options) {
    values <- as_paths(value)
  } else if (name %in% c("columns", "column", "where") && !is.null(names(value))) {
    empty <- names(value)[lengths(value) == 0]
    if (length(empty) > 0) refuse("`", name, "` gives no value for `", empty[[1]], "`")
    values <- paste0(rep(names(value), lengths(value)), "=", unlist(lapply(value, as_text)))
  } else if (name == "bands") {
    values <- paste(as_text(value), collapse = ",")
  } else {
    values <- as_text(value)
  }
  if (anyNA(value, recursive = TRUE) && !name %in% file_options) refuse("`", name, "` is NA")
  # With `=`, a value that starts with a dash is not taken for an option.
  paste0(flag, "=", values, recycle0 = TRUE)
}

as_paths <- function(paths) {
  sub("^-", "./-", path.expand(paths))
}

# Numbers get the digits that give them back exactly, and no more: doserule takes digits as precision.
as_text <- function(values) {
  if (!is.double(values) || inherits(values, c("Date", "POSIXt"))) {
    return(as.character(values))
  }
  values <- as.double(values)
  text <- sprintf("%.15g", values)
  known <- which(!is.na(values))
  inexact <- known[as.numeric(text[known]) != values[known]]
  text[inexact] <- sprintf("%.17g", values[inexact])
  text
}

one_rule <- function(rule) {
  if (length(rule) > 1) refuse("give one rule: its path, or its text as one string")
  rule
}

# A rule is a path, a name in the catalogue, or its own text.
rule_files <- function(rules, folder) {
  if (!is.character(rules) || length(rules) == 0 || anyNA(rules)) {
    refuse("`rule` must be a path, the name of a catalogue rule, or a rule's text")
  }
  for (at in which(grepl("[;{\n]", rules))) {
    if (suppressWarnings(file.exists(rules[[at]]))) next
    name <- if (length(rules) > 1) paste0("rule", at) else "rule"
    rules[[at]] <- write_text(rules[[at]], file.path(folder, paste0(name, ".rule")))
  }
  rules
}
