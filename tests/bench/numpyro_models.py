"""The models in models/, for NumPyro."""

import jax
import jax.numpy as jnp
from numpyro import deterministic, factor, sample
from numpyro import distributions as d


def schools(J, effect, error):
    mu, tau = sample("mu", d.Normal(0, 5)), sample("tau", d.HalfCauchy(5))
    theta = deterministic("theta", mu + tau * sample("z", d.Normal().expand([J])))
    sample("effect", d.Normal(theta, error), obs=effect)


def ordinal(N, K, X, y):
    b = sample("b", d.Normal(0, 2).expand([K]))
    cuts = sample("cuts", d.ImproperUniform(d.constraints.ordered_vector, (), (4,)))
    factor("prior", d.Normal(0, 3).log_prob(cuts).sum())
    sample("y", d.OrderedLogistic(X @ b, cuts), obs=y - 1)


def multinomial(N, K, X, y):
    B = sample("B", d.Normal(0, 2).expand([K, 3]))
    sample("y", d.Categorical(logits=jnp.column_stack([X @ B, jnp.zeros(N)])), obs=y - 1)


def crossed_counts(N, S, O, y, x, site, observer):  # noqa: E741
    level, slope = sample("level", d.Normal(0, 2)), sample("slope", d.Normal())
    spread, phi = sample("spread", d.HalfNormal().expand([2])), sample("phi", d.Gamma(2, 0.2))
    a = deterministic("a", spread[0] * sample("za", d.Normal().expand([S])))
    c = deterministic("c", spread[1] * sample("zc", d.Normal().expand([O])))
    sample("y", d.NegativeBinomial2(jnp.exp(level + slope * x + a[site - 1] + c[observer - 1]), phi), obs=y)


def growth_curves(N, J, plant, day, height):
    typical, spread = sample("typical", d.Normal(3, 1)), sample("spread", d.HalfNormal(0.5))
    top = sample("top", d.LogNormal(typical, spread).expand([J]))
    rate, middle = sample("rate", d.LogNormal(-1, 0.5)), sample("middle", d.Normal(10, 5))
    curve = top[plant - 1] * jax.nn.sigmoid(rate * (day - middle))
    sample("height", d.Normal(curve, sample("sigma", d.Exponential(1))), obs=height)


def survival(N, K, X, time, died):
    shape, b = sample("shape", d.LogNormal()), sample("b", d.Normal(0, 2).expand([K]))
    log_hazard = shape * (jnp.log(time) - X @ b)
    factor("time", died.sum() * jnp.log(shape) + died @ log_hazard - jnp.exp(log_hazard).sum())


def recurrence(T, harvest, count):
    growth, capacity = sample("growth", d.LogNormal(0.3, 0.2)), sample("capacity", d.LogNormal(5, 0.5))
    start, sigma = sample("start", d.LogNormal(3, 0.5)), sample("sigma", d.Exponential(5))

    def step(size, share):
        size = (1 - share) * growth * size / (1 + size / capacity)
        return size, size

    sizes = jnp.append(start, jax.lax.scan(step, start, harvest[1:])[1])
    sample("count", d.LogNormal(jnp.log(sizes), sigma), obs=count)


def gaussian_process(N, x, y):
    reach, height = sample("reach", d.InverseGamma(5, 5)), sample("height", d.HalfNormal(2))
    noise = sample("sigma", d.Exponential(1)) ** 2 * jnp.eye(N)
    covariance = height**2 * jnp.exp(-0.5 * ((x[:, None] - x) / reach) ** 2) + noise
    sample("y", d.MultivariateNormal(0, covariance), obs=y)
