# Runs one task on the arrays in a folder, and writes its seconds and result there.
#   Rscript peers.R TASK PACKAGE FOLDER
args <- commandArgs(TRUE)
if (!suppressMessages(require(args[2], character.only = TRUE, quietly = TRUE))) quit(status = 1)
for (path in list.files(args[3], full.names = TRUE)) {
  values <- readBin(path, "double", file.size(path) / 8)
  assign(basename(path), matrix(values[-(1:2)], values[1], values[2]))
}
if (exists("outcome")) {
  library(survival)
  y <- Surv(outcome[, 1], outcome[, 2])
  colnames(X) <- colnames(new) <- paste0("f", seq_len(ncol(X)))
  frame <- data.frame(time = outcome[, 1], event = outcome[, 2], X)
}
set.seed(1)

grow <- function(data, ...) rfsrc(Surv(time, event) ~ ., data, ntree = trees[1], perf.type = "none", ...)
deep <- function(data) grow(data, mtry = ceiling((ncol(data) - 2) / 3), nodesize = 5, nsplit = 15)

hunt <- function() {
  drawn <- sample(ncol(X), ncol(X) %/% 5)
  forest <- deep(frame[sample(nrow(X), 0.9 * nrow(X)), c(1, 2, drawn + 2)])
  depths <- max.subtree(forest)
  ranked <- names(sort(depths$order[, 1]))
  size <- max(1, length(depths$topvars))
  joint <- function(size) vimp(forest, ranked[1:size], importance = "permute", joint = TRUE, perf.type = "default")$importance
  best <- joint(size)
  while (size < length(ranked) && isTRUE((more <- joint(size + 1)) > best)) {
    best <- more
    size <- size + 1
  }
  ranked[1:size]
}

tasks <- list(
  ranger = function() {
    fit <- ranger(x = X, y = y, num.trees = trees[1], mtry = ceiling(sqrt(ncol(X))), min.bucket = 3, replace = FALSE,
                  oob.error = FALSE, num.threads = 1, verbose = FALSE)
    rowSums(predict(fit, new, num.threads = 1)$chf)
  },
  rfsrc = function() predict(grow(frame, nodesize = 3), data.frame(new))$predicted,
  vote = function() {
    axes <- svd(X)  # the ridge model is fitted in the patients' span, as ours is
    scores <- X %*% axes$v
    ridge_fit <- coxph(y ~ ridge(scores, theta = ncol(X) / 0.3, scale = FALSE))
    z <- axes$v %*% coef(ridge_fit) / sqrt(rowSums((axes$v %*% ridge_fit$var2) * axes$v))
    importance <- rfsrc(Surv(time, event) ~ ., frame, ntree = trees[1], nodesize = 3, importance = "permute")$importance
    shallow <- max.subtree(deep(frame))$topvars
    hunts <- replicate(3, hunt(), simplify = FALSE)
    hunted <- names(head(sort(-table(unlist(hunts))), round(mean(lengths(hunts)))))
    (abs(z) > 1.96) + (importance > 0) + (colnames(X) %in% shallow) + (colnames(X) %in% hunted)
  },
  screen = function() {
    control <- coxph.control()
    apply(X, 2, function(x) coxph.fit(matrix(x), y, NULL, NULL, 0, control, NULL, "efron", NULL, FALSE)$coefficients)
  },
  glmnet = function() predict(cv.glmnet(X, y, family = "cox", alpha = 0.5, cox.ties = "breslow"), new, s = "lambda.min"),
  glmboost = function() predict(suppressWarnings(glmboost(X, y, family = CoxPH(), center = FALSE)), new),
  limma = function() {
    sapply(sort(unique(subtype)), function(k) {
      fit <- eBayes(lmFit(values_by_feature, cbind(1, subtype == k)))
      p.adjust(fit$p.value[, 2], "BH")
    })
  }
)

times <- c()
while (length(times) < 4 && sum(times) < 3) times <- c(times, system.time(result <- tasks[[args[1]]]())[["elapsed"]])
writeBin(c(min(times), as.numeric(result)), file.path(args[3], "result"))
