data { int N, K; vector[N] time, died; matrix[N, K] X; }
transformed data { vector[N] log_time = log(time); }
parameters { real<lower=0> shape; vector[K] b; }
model {
  vector[N] log_hazard = shape * (log_time - X * b);
  shape ~ lognormal(0, 1); b ~ normal(0, 2);
  target += sum(died) * log(shape) + dot_product(died, log_hazard) - sum(exp(log_hazard));
}
