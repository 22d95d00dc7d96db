# Writes the simulated data and R's answers that the tests compare with. Run it in this folder:
#   Rscript make_reference.R survival   # needs survival, glmnet, mboost, ranger and randomForestSRC
#   Rscript make_reference.R limma
#   Rscript make_reference.R studies    # needs sva, metafor and survival
save <- function(x, name) write.table(x, name, sep = "\t", quote = FALSE, row.names = FALSE)
set.seed(1)

if (commandArgs(TRUE) == "limma") {
  subtype <- rep(1:3, c(18, 12, 6))
  x <- round(matrix(rnorm(120 * 36), 120) * sqrt(rchisq(120, 6) / 6) + outer(rnorm(120, sd = 0.6), subtype == 2), 3)
  save(data.frame(subtype, t(x)), "limma_data.tsv")
  contrast <- function(x, k) limma::eBayes(limma::lmFit(x, cbind(1, subtype == k)))
  # Z-scores have nearly equal variances, which makes the prior's degrees of freedom infinite.
  for (name in c("raw", "scaled")) {
    fits <- lapply(1:3, contrast, x = if (name == "raw") x else t(scale(t(x))))
    save(do.call(rbind, lapply(fits, function(fit) data.frame(
      smd = fit$coefficients[, 2], t = fit$t[, 2], p = fit$p.value[, 2], q = p.adjust(fit$p.value[, 2], "BH")
    ))), paste0("limma_", name, ".tsv"))
  }
} else if (commandArgs(TRUE) == "studies") {
  batch <- rep(c("a", "b", "c"), c(18, 12, 6))
  moved <- function(sd) matrix(rnorm(40 * 3, sd = sd), 40)[, factor(batch)]
  x <- round(matrix(rnorm(40 * 36), 40) * exp(moved(0.3)) + moved(0.7) + rnorm(40, 8), 3)
  save(data.frame(batch, t(x)), "combat_data.tsv")
  save(round(t(sva::ComBat(x, batch)), 5), "combat_corrected.tsv")
  sets <- do.call(rbind, lapply(1:12, function(set) {
    error <- round(runif(k <- set + 1, 0.05, 0.3), 3)
    data.frame(set, estimate = round(rnorm(k, 0.4, sqrt(error^2 + 0.05 * (set %% 3))), 3), error)
  }))
  save(sets, "meta_data.tsv")
  save(do.call(rbind, lapply(split(sets, sets$set), function(set) {
    fit <- metafor::rma(estimate, sei = error, data = set, test = "adhoc", control = list(threshold = 1e-10))
    with(predict(fit), data.frame(
      estimate = pred, ci_low = ci.lb, ci_high = ci.ub, new_study_low = pi.lb, new_study_high = pi.ub,
      tau = sqrt(fit$tau2), i_squared = fit$I2 / 100, heterogeneity_p = fit$QEp
    ))
  })), "meta_summaries.tsv")
  library(survival)
  d <- read.delim("survival_data.tsv")[1:250, ]
  d$study <- findInterval(d$x1, c(-0.5, 0.5))
  cox <- coxph(Surv(time, event) ~ x2 + x3 + strata(study), d, control = coxph.control(eps = 1e-12, toler.chol = 1e-14))
  logrank <- survdiff(Surv(time, event) ~ findInterval(x3, c(-0.5, 0.5)) + strata(study), d)$chisq
  save(data.frame(cox = coef(cox), cox_se = sqrt(diag(vcov(cox))), logrank), "stratified.tsv")
} else {
  suppressMessages({library(survival); library(glmnet); library(mboost); library(ranger); library(randomForestSRC)})
  x <- round(matrix(rnorm(600 * 12), 600, dimnames = list(NULL, paste0("x", 1:12))), 2)
  x[, 4] <- x[, 4] > 0.5
  death <- rexp(600, exp(0.8 * x[, 1] - 0.6 * x[, 2] + 0.4 * x[, 3]))
  lost <- rexp(600, 0.6)
  data <- data.frame(time = ceiling(10 * pmin(death, lost)), event = as.integer(death < lost), x)  # many ties
  save(data, "survival_data.tsv")
  train <- 1:250
  d <- data[train, ]
  y <- Surv(d$time, d$event)
  X <- x[train, ]
  cox <- coxph(y ~ X, control = coxph.control(eps = 1e-12, toler.chol = 1e-14))
  alone <- lapply(1:12, function(j) coxph(y ~ X[, j]))
  net <- function(ties) as.vector(coef(glmnet(X, y, "cox", alpha = 0.5, lambda = c(0.3, 0.1, 0.05), cox.ties = ties, control = list(thresh = 1e-14)))[, 3])
  forest <- rfsrc(Surv(time, event) ~ ., d, ntree = 1000, nodesize = 5, mtry = 4)
  maxstat <- ranger(x = X, y = y, num.trees = 1000, splitrule = "maxstat", min.node.size = 50, mtry = 4, importance = "permutation")
  logrank <- ranger(x = X, y = y, num.trees = 1000, min.bucket = 3, mtry = 4, importance = "permutation")
  save(data.frame(
    cox = coef(cox), cox_se = sqrt(diag(vcov(cox))), breslow = coef(coxph(y ~ X, ties = "breslow")),
    ridge = coef(coxph(y ~ ridge(X, theta = 20, scale = FALSE))),
    alone = sapply(alone, coef), alone_se = sapply(alone, function(fit) sqrt(vcov(fit))),
    alone_p = sapply(alone, function(fit) summary(fit)$logtest[["pvalue"]]),
    net_efron = net("efron"), net_breslow = net("breslow"),
    boosting = coef(glmboost(scale(X, scale = FALSE), y, family = CoxPH(), center = FALSE), which = ""),
    ranger_importance = logrank$variable.importance, minimal_depth = max.subtree(forest)$order[, 1]
  ), "survival_coefficients.tsv")
  new <- data[-train, ]
  save(data.frame(
    logrank = rowSums(predict(logrank, new)$chf), maxstat = rowSums(predict(maxstat, new)$chf), rfsrc = predict(forest, new)$predicted
  ), "survival_risks.tsv")
  save(data.frame(
    schoenfeld = cox.zph(cox)$table["GLOBAL", "chisq"],
    logrank = survdiff(y ~ findInterval(X[, 3], c(-0.5, 0.5)))$chisq,
    concordance = concordance(y ~ round(X[, 1]), reverse = TRUE)$concordance,
    stratified_concordance = concordance(y ~ X[, 1] + strata(X[, 4]), reverse = TRUE)$concordance,
    cv_penalty = cv.glmnet(X, y, family = "cox", alpha = 0.5, foldid = rep(1:10, 25), cox.ties = "breslow")$lambda.min
  ), "survival_statistics.tsv")
}
