# Writes a data set with its rows shuffled, and prints the five-fold RMSE of a linear model and of an additive one.
# Usage: advice.R PACKAGE::NAME FORMULA FILE

arguments <- commandArgs(TRUE)
name <- strsplit(arguments[1], "::")[[1]]
formula <- as.formula(arguments[2])
data(list = name[2], package = name[1])
rows <- droplevels(na.omit(get_all_vars(formula, as.data.frame(get(name[2])))))
set.seed(1)
rows <- head(rows[sample(nrow(rows)), ], 3000)
write.csv(rows, arguments[3], row.names = FALSE)

# Each numeric predictor gets a smooth term, with as many knots as the rows allow.
additive <- function(training) {
  most <- max(3, min(10, (nrow(training) - 3) %/% (ncol(training) - 1) - 1))
  term <- function(column) {
    values <- length(unique(training[[column]]))
    if (is.numeric(training[[column]]) && values > 3) sprintf("s(%s, k = %d)", column, min(most, values)) else column
  }
  mgcv::gam(reformulate(sapply(names(rows)[-1], term), names(rows)[1]), data = training, method = "REML")
}

fold <- (seq_len(nrow(rows)) - 1) %% 5
rmse <- function(fit) {
  errors <- lapply(0:4, function(held) predict(fit(rows[fold != held, ]), rows[fold == held, ]) - rows[fold == held, 1])
  sqrt(mean(unlist(errors)^2))
}
cat(rmse(function(training) lm(formula, training)), rmse(additive))
