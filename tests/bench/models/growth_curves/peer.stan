data { int N, J; vector[N] height, day; array[N] int plant; }
parameters { real typical, middle; real<lower=0> spread, rate, sigma; vector<lower=0>[J] top; }
model {
  typical ~ normal(3, 1); spread ~ normal(0, 0.5); top ~ lognormal(typical, spread);
  rate ~ lognormal(-1, 0.5); middle ~ normal(10, 5); sigma ~ exponential(1);
  height ~ normal(top[plant] .* inv_logit(rate * (day - middle)), sigma);
}
