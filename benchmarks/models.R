# The jobs of models.py, as an R user does them.
# Usage: Rscript models.R JOB FILE.csv R once|timed
arguments <- commandArgs(TRUE)
data <- data.table::fread(arguments[2], data.table = FALSE, nThread = parallel::detectCores())
on <- function(response, more = NULL, terms = paste0("x", 1:6)) reformulate(c(terms, more), response)

best <- function() {
  model <- lm(on("y", c("I(x1^2)", "I(x2^2)", "x1:x2")), data)
  height <- function(x) sum(coef(model) * c(1, x, x[1:2]^2, x[1] * x[2]))
  top <- optim(rep(20, 6), height, method = "L-BFGS-B", lower = 10, upper = 30, control = list(fnscale = -1))
  predict(model, setNames(as.data.frame(t(top$par)), paste0("x", 1:6)), interval = "prediction")
}

# Fieller's limits for a straight line have a closed form.
unknowns <- function() {
  model <- lm(log(y) ~ x1, data)
  slope <- coef(model)[2]
  radius <- qt(0.975, model$df.residual) * sigma(model)
  squares <- var(data$x1) * (nrow(data) - 1)
  from_middle <- (log(data$y) - coef(model)[1]) / slope - mean(data$x1)
  left <- 1 - radius^2 / (slope^2 * squares)
  half <- function(new) radius / slope * sqrt(from_middle^2 / squares + left * (new + 1 / nrow(data)))
  mean(data$x1) + cbind(from_middle * left, from_middle + cbind(-half(0), half(0), -half(1), half(1))) / left
}

total <- function() {
  model <- glm(on("count"), poisson, data)
  gradient <- drop(fitted(model) %*% model.matrix(model))
  c(sum(fitted(model)), gradient %*% vcov(model) %*% gradient)
}

job <- function() switch(arguments[1],
  poisson = summary(glm(on("count"), poisson, data)),
  binomial = summary(glm(on("event"), binomial, data)),
  gamma = summary(glm(on("y"), Gamma("log"), data)),
  negbin = summary(MASS::glm.nb(on("count"), data)),
  variance = nlme::gls(on("log(y)"), data, NULL, nlme::varPower(form = ~x1), method = "ML"),
  ns = summary(lm(on("log(y)", "splines::ns(x1, 5)", paste0("x", 2:6)), data)),
  cluster = sandwich::vcovCL(lm(on("y"), data), data$firm),
  hac = sandwich::NeweyWest(lm(on("y"), data), 12, prewhite = FALSE),
  resistant = robustbase::lmrob(on("log(y)"), data),
  means = confint(pairs(emmeans::emmeans(lm(on("log(y)", "factor(site)"), data), "site", type = "response", data = data))),
  `--total` = total(),
  `--best` = best(),
  `--solve` = unknowns()
)

source(file.path(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))), "timing.R"))
if (arguments[4] == "timed") cat(fastest(job)) else invisible(job())
