data { int N, K; matrix[N, K] X; array[N] int y; }
parameters { matrix[K, 3] B; }
model {
  to_vector(B) ~ normal(0, 2);
  y ~ categorical_logit_glm(X, rep_vector(0, 4), append_col(B, rep_vector(0, K)));
}
