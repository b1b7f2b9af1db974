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
  model$data <- data
  model
}

checks <- function(model) {
  list(
    lmtest::bptest(model), lmtest::resettest(model), lmtest::dwtest(model), nortest::ad.test(resid(model)),
    car::vif(model), car::outlierTest(model), cooks.distance(model)
  )
}

job <- function() switch(arguments[1],
  fit = summary(fit()),
  profile = MASS::boxcox(y ~ ., data = data, lambda = seq(-2, 2, 0.25), plotit = FALSE),
  compare = anova(fit(), fit(y ~ . + x1:x2)),
  robust = sandwich::vcovHC(fit(), "HC3"),
  effects = with(list(model = fit()), sapply(coef(model)[-1], function(slope) {
    mean(model$original(fitted(model) + slope) - model$original(fitted(model)))
  })),
  residuals = with(list(model = fit()), {
    data.frame(fitted(model), resid(model), rstudent(model), hatvalues(model), cooks.distance(model))
  }),
  predict = with(list(model = fit()), as.data.frame(model$original(predict(model, data, interval = "prediction")))),
  check = checks(fit()),
  advise = {
    powers <- car::powerTransform(as.matrix(data) ~ 1)
    transformed <- setNames(as.data.frame(car::bcPower(as.matrix(data), powers$roundlam)), names(data))
    step(lm(y ~ ., transformed), ~ .^2, direction = "forward", k = log(nrow(data)), trace = 0)
  },
  report = with(list(model = fit()), {
    png(tempfile())
    par(mfrow = c(2, 2))
    plot(model)
    dev.off()
    list(summary(model), checks(model))
  })
)

if (arguments[3] == "once") {
  result <- job()
  if (arguments[1] %in% c("residuals", "predict")) data.table::fwrite(result, tempfile())
} else {
  times <- c()
  while (sum(times) < 2) {
    start <- Sys.time()
    job()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  cat(min(times))
}
