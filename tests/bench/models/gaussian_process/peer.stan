data { int N; array[N] real x; vector[N] y; }
parameters { real<lower=0> reach, height, sigma; }
model {
  reach ~ inv_gamma(5, 5); height ~ normal(0, 2); sigma ~ exponential(1);
  y ~ multi_normal_cholesky(rep_vector(0, N),
                            cholesky_decompose(add_diag(gp_exp_quad_cov(x, height, reach), square(sigma))));
}
