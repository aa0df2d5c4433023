"""The density of the latent-trait model, against its definition."""

import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import ks_2samp, wishart

from mptalg import TraitPrior, parse
from mptalg.core.constraints import Constraints
from mptalg.core.counts import Data
from mptalg.core.model import Model
from mptalg.inference.traits import chains
from mptalg.inference.traits.population import populations, read_terms
from tests import naive


def chain_of(model, counts, rng, common=(), predict=(), prior=TraitPrior()):  # noqa: B008
    """With arbitrary parabolas and an arbitrary order of the traits, which must not matter."""
    persons = len(counts)
    columns = {"x": rng.normal(size=persons).tolist(), "y": rng.normal(size=persons).tolist()}
    columns["kind"] = ["uvw"[i % 3] for i in range(persons)]
    data = Data(model.categories, counts, range(persons), columns)
    (population,) = populations(model, counts, common, read_terms(predict, model, data), prior)
    chain = chains.Chain(population, rng)
    target, shape = chain.target, (len(population.traits), persons)
    target.precision[:, :persons] = rng.uniform(0, 0.05, shape)
    target.pull[:, :persons] = rng.normal(0, 0.03, shape)
    rng.shuffle(target.traits)
    return chain


@pytest.mark.parametrize("seed", range(25))
def test_gradient_and_likelihood_on_generated_models(seed):
    rng = np.random.default_rng(seed)
    while not (model := naive.random_model(rng)).parameters:
        pass
    model = Model(model.trees, model.labels, Constraints())
    persons = int(rng.choice([6, 64, 70]))
    counts = np.array(
        [naive.random_counts(rng, model, rng.integers(1, 30)) for _ in range(persons)]
    )
    names = model.parameters
    common, predict = names[: seed % 3], [f"{names[-1]} ~ x + kind + y", f"{names[0]} ~ kind"]
    chain = chain_of(model, counts, rng, common, predict[: seed % 4], TraitPrior(0.7, 1.5, 0.4))
    chain.target.precision[:] *= 50
    chain.target.pull[:] *= 20
    point = rng.normal(0, 0.5, len(chain.start))
    value, gradient = chain.log_density(point)
    theta = ndtr(chain.target.eta[:, :persons].T)
    steps = 1e-5 * np.eye(len(point))
    slopes = [
        (chain.log_density(point + h)[0] - chain.log_density(point - h)[0]) / 2e-5 for h in steps
    ]
    assert gradient == pytest.approx(slopes, rel=1e-5, abs=1e-4)
    chain.target.counts[:] = 0
    likelihood = sum(naive.kernel(model, row, own) for row, own in zip(counts, theta))
    assert value - chain.log_density(point)[0] == pytest.approx(likelihood, rel=1e-7)


def test_without_counts_the_draws_follow_the_prior_as_klauer_states_it():
    rng, prior, size = np.random.default_rng(0), TraitPrior(0.7, 2.0, 0.4), 2000
    model = parse("a ? (b ? W : X) : (c ? Y : Z)")
    chain = chain_of(model, np.ones((4, 4)), rng, predict=["a ~ x + y", "b ~ kind"], prior=prior)
    chain.target.counts[:] = 0
    (draws,) = chains.sample([chain], chains.Run(500, 5 * size, size, 0.8), "")

    raw = np.linalg.inv(wishart.rvs(4, np.eye(3), size, random_state=rng))
    spread = np.sqrt(np.diagonal(raw, axis1=1, axis2=2))
    sigma = rng.uniform(0, prior.spread, (size, 3)) * spread
    mu = rng.normal(0, prior.mean, size)
    effects = rng.normal(0, prior.effect, (size, 2)) / np.sqrt(rng.chisquare(1, (size, 1)))
    for found, expected in [
        (draws.coefficients[::5, 0], mu),
        (draws.sigma[::5].min(axis=1), sigma.min(axis=1)),
        (draws.sigma[::5, 1], sigma[:, 1]),
        *((x, raw[:, 0, 1] / spread[:, 0] / spread[:, 1]) for x in draws.correlations[::5].T),
        (np.hypot(*draws.coefficients[::5, 3:5].T), np.hypot(*effects.T)),
        (np.hypot(*draws.coefficients[::5, 5:7].T), np.hypot(*effects.T)),
        (draws.eta[:, 2, 0], mu + sigma[:, 2] * rng.normal(size=size)),
    ]:
        assert ks_2samp(found, expected).statistic < 0.06
