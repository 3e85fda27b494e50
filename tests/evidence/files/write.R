# Writes one small JAGS fit in each of the forms that R users keep. Run it in this folder.
library(rjags)
library(posterior)

model <- "model {
  log_alpha ~ dnorm(-1.1, 0.25)
  log_beta ~ dnorm(0, 1)
  for (k in 1:3) {
    logit(p[k]) <- log_alpha + exp(log_beta) * log(dose[k] / 40)
    dlt[k] ~ dbin(p[k], n[k])
  }
}"
trial <- data.frame(cohort = 1:3, dose = c(10, 20, 40), n = c(3L, 6L, 3L), dlt = c(0L, 1L, 2L))
seeds <- lapply(1:2, function(seed) list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = seed))
fit <- jags.model(textConnection(model), trial[-1], seeds, n.chains = 2, quiet = TRUE)
chains <- coda.samples(fit, c("log_alpha", "log_beta", "p"), 8, progress.bar = "none")
p <- as.matrix(chains)[, 3:5]

write.csv(as_draws_df(chains), "draws_df.csv", row.names = FALSE)
write.csv2(p, "write_csv2.csv")
write.table(p, "write_table.txt")
write.csv(data.frame(p), "check_names.csv")
write.csv(data.frame(`10` = p[, 1], `20` = p[, 2], `40` = p[, 3]), "x_doses.csv")
write.csv(unname(p), "unnamed.csv")
saveRDS(chains, "mcmc_list.rds")
saveRDS(as_draws_array(chains), "draws_array.rds")
saveRDS(as_draws_matrix(chains), "draws_matrix.rds")
saveRDS(as_draws_df(chains), "draws_df.rds")
saveRDS(as_draws_list(chains), "draws_list.rds")
saveRDS(unname(p), "matrix.rds")
saveRDS(list(p = unname(p)), "list.rds")
saveRDS(jags.samples(fit, "p", 3, progress.bar = "none"), "mcarray.rds")
haven::write_xpt(data.frame(Iteration = 1:16, p1 = p[, 1], p2 = p[, 2], p3 = p[, 3]), "outpost.xpt")
haven::write_sas(data.frame(Iteration = 1:16, p1 = p[, 1], p2 = p[, 2], p3 = p[, 3]), "outpost.sas7bdat")

summary <- data.frame(
  dose = factor(c(40, 10, 20)), overdose = c(0.6, 0.05, NA), n = c(3L, NA, 6L), open = c(FALSE, TRUE, NA),
  row.names = c("40", "10", "20")
)
saveRDS(summary, "summary.rds")
saveRDS(as.matrix(summary["overdose"]), "summary_matrix.rds")
openxlsx::write.xlsx(summary, "summary.xlsx")
saveRDS(list(p = cbind(`40` = c(0.5, 0.6), `10` = c(0.1, 0.2), `20` = c(0.3, 0.4))), "named_doses.rds")
saveRDS(list(p = 1:2e9), "long_sequence.rds")
