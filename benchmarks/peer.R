# The least that an R user runs for each verb's job. Usage: Rscript peer.R VERB FILE.csv OUTPUT.csv
arguments <- commandArgs(TRUE)
data <- data.table::fread(arguments[2], data.table = FALSE, nThread = parallel::detectCores())
model <- lm(log(y) ~ ., data)
invisible(switch(arguments[1],
  fit = summary(model),
  robust = sandwich::vcovHC(model, "HC3"),
  compare = anova(model, update(model, . ~ . + x1:x2)),
  profile = MASS::boxcox(lm(y ~ ., data, y = TRUE), seq(-2, 2, 0.25), plotit = FALSE),
  effects = exp(confint(model)),
  residuals = data.table::fwrite(list(fitted(model), resid(model), rstudent(model), hatvalues(model)), arguments[3]),
  predict = data.table::fwrite(as.data.frame(exp(predict(model, data, interval = "prediction"))), arguments[3]),
  check = list(lmtest::bptest(model), lmtest::resettest(model), car::vif(model), car::outlierTest(model)),
  advise = car::powerTransform(y ~ ., data),
  report = {
    png(arguments[3])
    par(mfrow = c(2, 2))
    plot(model, add.smooth = FALSE)
    dev.off()
  }
))
