# What the command saved, as a list of data frames that prints as the command does.

new_result <- function(saved, screen, notes, status, report, trace) {
  saved <- jsonlite::parse_json(saved)
  tables <- lapply(saved$tables, as_frame)
  facts <- Filter(function(value) !is.list(value) && !is.null(value), saved$result)
  facts <- facts[setdiff(names(facts), names(tables))]
  structure(
    c(tables, facts, list(status = status, json = saved$result)),
    screen = screen, notes = notes, report = report, trace = trace, class = "doserule_result"
  )
}

as_frame <- function(columns) {
  columns <- lapply(columns, function(cells) {
    cells[lengths(cells) == 0] <- NA
    if (length(cells) == 0) logical() else unlist(cells, use.names = FALSE)
  })
  doses <- columns[["dose"]]
  if (is.character(doses) && all(is.na(doses) | grepl("^[0-9.]+(e[+-]?[0-9]+)?$", doses))) {
    columns[["dose"]] <- as.numeric(doses)
  }
  list2DF(columns)
}

format.doserule_result <- function(x, ...) {
  paste(Filter(nzchar, c(attr(x, "screen"), trimws(attr(x, "notes")))), collapse = "\n\n")
}

print.doserule_result <- function(x, ...) {
  cat(format(x), "\n", sep = "")
  invisible(x)
}

knitting_to_html <- function() {
  isTRUE(getOption("knitr.in.progress")) && knitr::is_html_output(excludes = c("markdown", "gfm", "epub"))
}

knit_print.doserule_result <- function(x, ...) {
  if (is.null(attr(x, "report")) || !knitting_to_html()) {
    return(print(x))
  }
  # The report's last style applies only within its `main`, so the two can stand in the document's own page.
  part <- function(pattern) sub(pattern, "\\1", attr(x, "report"), perl = TRUE)
  view <- paste0(
    "<div class=\"doserule tex2jax_ignore mathjax_ignore\">",
    part("(?s).*(<style>.*</style>).*"), part("(?s).*<main[^>]*>(.*)</main>.*"), "</div>"
  )
  knitr::asis_output(paste0("\n```{=html}\n", gsub("`", "&#96;", view, fixed = TRUE), "\n```\n"))
}
