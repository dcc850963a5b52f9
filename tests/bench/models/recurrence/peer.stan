data { int T; vector[T] count, harvest; }
parameters { real<lower=0> growth, capacity, start, sigma; }
model {
  vector[T] sizes;
  sizes[1] = start;
  for (t in 2:T) sizes[t] = (1 - harvest[t]) * growth * sizes[t - 1] / (1 + sizes[t - 1] / capacity);
  growth ~ lognormal(0.3, 0.2); capacity ~ lognormal(5, 0.5); start ~ lognormal(3, 0.5); sigma ~ exponential(5);
  count ~ lognormal(log(sizes), sigma);
}
