"""The hand-written arithmetic, against plain dense torch and autograd."""

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize, softplus

from robustrec.data.datasets.demo_events import synthesise_events
from robustrec.recommenders.loading import load_recommender
from robustrec.recommenders.neural.examples import Examples
from robustrec.recommenders.neural.graph import GraphNetwork
from robustrec.recommenders.neural.pairs import InteractionPairs
from robustrec.recommenders.neural.softmax import BLOCK, SoftmaxBatch, gradients

EVENTS = synthesise_events(users=40, items=60, median_length=8, seed=3)


def normal(rng, *shape):
    return torch.tensor(rng.normal(size=shape), dtype=torch.float32, requires_grad=True)


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-5), (torch.bfloat16, 0.03)])
def test_the_gradients_are_those_of_the_loss(dtype, error):
    rng, shape, temperature = np.random.default_rng(0), (BLOCK + 70, 30), 0.2
    queries, items, prior = normal(rng, shape[0], 8), normal(rng, shape[1], 8), normal(rng, shape[1]).detach()
    rows, columns = np.nonzero(rng.random(shape) < 0.1)  # some queries have no pair
    negatives = torch.tensor(np.stack([rng.permutation(30)[:10] for _ in range(2)]))
    scores = normalize(queries) @ normalize(items).T / temperature + prior
    rivals = scores.gather(1, negatives[torch.arange(shape[0]) // BLOCK]).logsumexp(1) + np.log(30 / 10)
    expected = torch.autograd.grad(softplus(rivals[rows] - scores[rows, columns]).sum(), (queries, items))

    batch = SoftmaxBatch(queries.to(dtype), items.to(dtype), InteractionPairs.of(rows, columns, shape, "cpu"))
    found = gradients(batch, negatives, prior, temperature)

    for ours, theirs in zip(found, expected, strict=True):
        assert (ours - theirs).norm() < error * theirs.norm()


@pytest.mark.parametrize("layers", [0, 1, 3])
def test_propagation_and_its_gradient_are_lightgcns(layers):
    rng, examples = np.random.default_rng(0), Examples.pairs(EVENTS)
    n_users, nodes = examples.shape[0], sum(examples.shape)
    graph = torch.zeros(nodes, nodes)
    graph[examples.users, examples.items + n_users] = graph[examples.items + n_users, examples.users] = 1
    graph /= (graph.sum(0) * graph.sum(1, keepdim=True)).sqrt()
    table, slope = normal(rng, nodes, 4), normal(rng, nodes, 4).detach()
    expected = sum(graph.matrix_power(layer) @ table for layer in range(layers + 1))

    weights = {"users": table[:n_users], "items": table[n_users:]}
    found = torch.cat(GraphNetwork(examples, layers, "cpu").batch(weights, torch.float32)[:2])

    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(each, table, slope) for each in (found, expected)))


def sequence_network(**options):
    examples = Examples.sequences(EVENTS)
    training = load_recommender("sasrec", {"factors": 8, "dropout": 0} | options).training(examples, seed=0)
    return examples, training.network, {name: torch.tensor(each) for name, each in training.start.items()}


def encoded(network, weights, chosen):
    return network.encode(weights, np.array([chosen]), torch.float32, lambda hidden: hidden)[0]


def test_a_place_in_a_packed_row_sees_only_its_own_past():
    examples, network, weights = sequence_network()
    row = np.arange(40)
    assert examples.users[39] >= 2

    packed = encoded(network, weights, row)

    for place in row:
        past = row[(examples.users[row] == examples.users[place]) & (row <= place)]
        torch.testing.assert_close(packed[place], encoded(network, weights, past)[-1])
    assert not torch.allclose(packed[1], encoded(network, weights, [1])[0], atol=1e-3)


def test_a_users_vector_comes_from_the_end_of_their_history():
    examples, network, weights = sequence_network(length=6)

    users, _ = network.vectors(weights)

    for user, vector in enumerate(users):
        last = np.flatnonzero(examples.users == user)[-6:]
        torch.testing.assert_close(vector, encoded(network, weights, last)[-1])


def test_an_epoch_asks_for_every_item_but_each_users_first():
    examples = Examples.sequences(EVENTS)
    _, network, weights = sequence_network(length=1, batch=len(examples.transitions))

    wanted = network.batch(weights, torch.float32).positives.columns

    assert sorted(wanted.tolist()) == sorted(examples.items[np.diff(examples.users, prepend=-1) == 0])
