data { int N, S, O; array[N] int y, site, observer; vector[N] x; }
transformed data { matrix[N, 1] X = to_matrix(x); }
parameters { real level, slope; vector<lower=0>[2] spread; vector[S] za; vector[O] zc; real<lower=0> phi; }
transformed parameters { vector[S] a = spread[1] * za; vector[O] c = spread[2] * zc; }
model {
  level ~ normal(0, 2); slope ~ normal(0, 1); spread ~ normal(0, 1); phi ~ gamma(2, 0.2);
  za ~ std_normal(); zc ~ std_normal();
  y ~ neg_binomial_2_log_glm(X, level + a[site] + c[observer], [slope]', phi);
}
