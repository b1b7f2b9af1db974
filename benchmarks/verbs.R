# Each verb's job as an R user does it, with the power estimated by car.
# Usage: Rscript verbs.R VERB FILE.csv once|timed
# `once` does the job and writes any rows; `timed` prints its fastest seconds on the data in memory.
arguments <- commandArgs(TRUE)
data <- data.table::fread(arguments[2], data.table = FALSE, nThread = parallel::detectCores())

fit <- function(formula = y ~ .) {
  power <- car::powerTransform(formula, data)
  data$y <- car::bcPower(data$y, power$lambda)
  model <- lm(formula, data)
  model$original <- function(z) (1 + power$lambda * z)^(1 / power$lambda)
  model$power <- power$lambda
  model$likelihood <- -power$value
  model$data <- data
  model
}

checks <- function(model) {
  list(
    lmtest::bptest(model), lmtest::resettest(model), lmtest::dwtest(model), nortest::ad.test(resid(model)),
    suppressMessages(car::vif(model)), car::outlierTest(model), cooks.distance(model)
  )
}

profile <- function(...) MASS::boxcox(y ~ ., data = data, lambda = seq(-2, 2, 0.25), ...)

effects <- function(model) {
  fits <- fitted(model)
  x <- model.matrix(model)
  slopes <- function(z) model$original(z) / (1 + model$power * z)
  lapply(seq(2, ncol(x)), function(column) {
    moved <- fits + coef(model)[column]
    gradient <- drop((slopes(moved) - slopes(fits)) %*% x) / nrow(x) + (seq(ncol(x)) == column) * mean(slopes(moved))
    c(mean(model$original(moved) - model$original(fits)), gradient %*% vcov(model) %*% gradient)
  })
}

# Like unbend, it searches a sample of large data. Unlike unbend, it does not cross-validate the search.
advise <- function() {
  rows <- as.matrix(head(data, 6000))
  transformed <- setNames(as.data.frame(car::bcPower(rows, car::powerTransform(rows ~ 1)$roundlam)), names(data))
  step(lm(y ~ ., transformed), ~ .^2, direction = "forward", k = log(nrow(rows)), trace = 0)
}

report <- function(model) {
  png(tempfile())
  par(mfrow = c(2, 3))
  plot(lm(y ~ ., head(model$data, 30000)))
  profile()
  dev.off()
  list(summary(model), checks(model), effects(model), advise())
}

influence <- function(model) {
  data.frame(fitted(model), resid(model), rstudent(model), hatvalues(model), cooks.distance(model))
}

predictions <- function(model) as.data.frame(model$original(predict(model, data, interval = "prediction")))

job <- function() switch(arguments[1],
  fit = summary(fit()),
  profile = profile(plotit = FALSE),
  compare = pchisq(2 * (fit(y ~ . + x1:x2)$likelihood - fit()$likelihood), 1, lower.tail = FALSE),
  robust = sandwich::vcovHC(fit(), "HC3"),
  effects = effects(fit()),
  residuals = influence(fit()),
  predict = predictions(fit()),
  check = checks(fit()),
  advise = {
    advised <- advise()
    list(checks(lm(y ~ ., data)), checks(fit(formula(advised))))
  },
  report = report(fit())
)

if (arguments[3] == "once") {
  result <- job()
  if (arguments[1] %in% c("residuals", "predict")) data.table::fwrite(result, tempfile())
} else {
  invisible(lapply(c("car", "lmtest", "MASS", "nortest", "sandwich"), loadNamespace))
  source(file.path(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))), "timing.R"))
  cat(fastest(job))
}
