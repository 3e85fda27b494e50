# R's objects as files for the command to read.

input_files <- function(value, name, folder, stem = name) {
  if (inherits(value, "doserule_result")) {
    if (is.null(attr(value, "trace"))) refuse("`", name, "` must be a result of run_rule(), or a path")
    return(write_text(attr(value, "trace"), file.path(folder, paste0(stem, ".json"))))
  }
  if (is.character(value) && is.null(dim(value)) && length(value) > 0) {
    return(as_paths(value))
  }
  if (is.data.frame(value) || is.matrix(value)) {
    return(write_table(value, name, file.path(folder, paste0(stem, ".csv"))))
  }
  if (name == "draws" && length(dim(value)) == 3) {
    # posterior and rstan both keep (iteration, chain, variable).
    value <- asplit(unclass(value), 2)
  }
  if (!is_several(value, name)) refuse("`", name, "` must be a data frame, a matrix or a path")
  parts <- Map(input_files, value, name, folder, paste0(stem, "-", seq_along(value)))
  unlist(parts, use.names = FALSE)
}

# The chains of one fit, or the records or data of a trial's meetings.
is_several <- function(value, name) {
  if (!is.list(value) || length(value) == 0) {
    return(FALSE)
  }
  if (name == "draws") {
    # Named matrices could as well be variables.
    return(all(grepl("^(chain:?)?[0-9]*$", names(value))))
  }
  name == "trace" || all(vapply(value, function(part) length(dim(part)) == 2, NA))
}

write_table <- function(table, name, path) {
  columns <- columns_of(table, name)
  # Row names may be doses in a summary, but may identify patients in trial data.
  if (name %in% c("summary", "scenarios") && has_row_names(table)) {
    columns <- c(list(rownames(table)), columns)
  }
  header <- paste(quoted(names(columns)), collapse = ",")
  if (name == "draws" && all(vapply(columns, is.numeric, NA))) {
    # Draws are many, and the 15 digits that R writes by itself lie far within their error.
    values <- do.call(cbind, lapply(unname(columns), as.double))
    utils::write.table(values, write_text(header, path), append = TRUE, sep = ",", row.names = FALSE, col.names = FALSE)
    return(path)
  }
  cells <- lapply(columns, function(column) {
    if (is.numeric(column) || is.logical(column)) as_text(column) else quoted(as_text(column))
  })
  rows <- do.call(paste, c(unname(cells), sep = ","))
  write_text(c(header, rows), path)
}

columns_of <- function(table, name) {
  if (is.matrix(table)) {
    # Unclassed, since coda and posterior give `[` meanings of their own.
    values <- unclass(table)
    columns <- lapply(seq_len(ncol(values)), function(at) values[, at])
    names(columns) <- if (is.null(colnames(values))) paste0("V", seq_along(columns)) else colnames(values)
    chains <- attr(table, "nchains")
    if (!is.null(chains)) columns$.chain <- rep(seq_len(chains), each = nrow(values) / chains)
    return(columns)
  }
  columns <- as.list(table)
  nested <- vapply(columns, function(column) is.list(column) || NCOL(column) > 1, NA)
  if (any(nested)) refuse("the column `", names(columns)[nested][[1]], "` of `", name, "` has several values a row")
  columns
}

has_row_names <- function(table) {
  if (is.matrix(table)) !is.null(rownames(table)) else .row_names_info(table) > 0
}

quoted <- function(text) {
  ifelse(is.na(text), "NA", paste0("\"", gsub("\"", "\"\"", text, fixed = TRUE), "\""))
}

# Binary, so that the same table has the same file hash on every system.
write_text <- function(lines, path) {
  connection <- file(path, "wb")
  on.exit(close(connection))
  writeLines(enc2utf8(lines), connection, useBytes = TRUE)
  path
}
