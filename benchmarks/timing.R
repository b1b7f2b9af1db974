# The seconds of the fastest run, by the rule of timing.py.
fastest <- function(job) {
  times <- c()
  while ((length(times) < 3 || sum(times) < 1) && sum(times) < 10) {
    start <- Sys.time()
    job()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  min(times)
}
