data { int N, K; matrix[N, K] X; array[N] int y; }
parameters { vector[K] b; ordered[4] cuts; }
model {
  b ~ normal(0, 2); cuts ~ normal(0, 3);
  y ~ ordered_logistic_glm(X, b, cuts);
}
